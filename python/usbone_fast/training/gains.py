"""What fine-tuning gained and lost, in words."""

from ..datasets import Dataset
from ..evaluation import mean_f2
from ..model import Model
from ..simulation import simulate
from .job import Job

_SIMULATED = [(seed, anatomy) for seed in range(3) for anatomy in ("limb", "shaft", "spine")]


def what_changed(before: Model, after: Model, job: Job) -> str:
    def change(dataset: Dataset) -> str:
        first, last = (mean_f2(model, dataset, job.threads) for model in (before, after))
        return f"F@2 went from {first:.3f} to {last:.3f}"

    frames = "validation frames" if job.validation else "training frames; others will gain less"
    lines = [f"{change(job.judged_on())} on the {frames}."]
    scenes = [simulate(s, anatomy=name, shape=(240, 240), spacing=0.2) for s, name in _SIMULATED]
    simulated = Dataset.from_arrays([s.frame for s in scenes], [s.label for s in scenes], 0.2)
    lines.append(f"{change(simulated)} on simulated limbs and spines, as a check of the old skill.")
    if "calibration" in after.description:
        lines.append("Confidence is calibrated on the validation frames.")
    else:
        lines.append("Confidence is not calibrated: that needs validation frames.")
    return "\n".join(lines)
