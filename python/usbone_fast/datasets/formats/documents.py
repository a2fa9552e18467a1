"""JSON files, checked against the fields that are expected of them."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel


class Document(BaseModel):
    """An object whose keys are in camel case. Keys that it does not name are passed over."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, allow_inf_nan=False)


D = TypeVar("D", bound=Document)


def read_document(path: Path, kind: type[D], key: str) -> D:
    """`key` is the one by which the format is known."""
    contents = json.loads(path.read_bytes())
    if not isinstance(contents, dict) or key not in contents:
        raise ValueError(
            "it is JSON in a format that is not read, such as COCO's or Label Studio's; "
            "only labelme's JSON and Slicer's .mrk.json are"
        )
    try:
        return kind.model_validate(contents)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
