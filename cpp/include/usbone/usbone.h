/* The C interface, for other compilers and languages. No exception passes through it. */
#ifndef USBONE_USBONE_H
#define USBONE_USBONE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <stddef.h>
#include <stdint.h>
#include <usbone/export.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum usbone_status {
  USBONE_OK = 0,
  USBONE_INVALID_ARGUMENT = 1, /* A null pointer, a bad frame, or input past a limit. */
  USBONE_BAD_MODEL = 2,        /* Missing, damaged, inconsistent or past a limit. */
  USBONE_OUT_OF_MEMORY = 3,
  USBONE_FAILED = 4 /* Anything else, such as a thread that could not be started. */
} usbone_status;

enum { USBONE_UINT8, USBONE_UINT16, USBONE_INT16, USBONE_FLOAT32, USBONE_FLOAT64 };
enum { USBONE_FIELD_SEARCH, USBONE_FIELD_LINEAR, USBONE_FIELD_FAN };

/* Immutable. Any number of threads and segmenters may share one. */
typedef struct usbone_model usbone_model;
/* Serves one calling thread at a time. */
typedef struct usbone_segmenter usbone_segmenter;

/* As usbone::Geometry. All zeros means that the echoes are found in the picture. */
typedef struct usbone_geometry {
  int32_t kind;
  int32_t top, left, height, width;
  float apex_row, apex_column, inner_mm, outer_mm, first_angle, last_angle;
} usbone_geometry;

/* A frame in the caller's memory. Start from all zeros: only `data`, `rows`, `columns` and the
   two spacings must be set. */
typedef struct usbone_frame {
  const void* data;
  int32_t type;
  int32_t rows, columns;
  int32_t channels; /* 1 or 0 for grey, 3 for RGB, 4 for RGBA. */
  /* In bytes, and possibly negative. 0 means packed. */
  ptrdiff_t row_stride, column_stride, channel_stride;
  double row_mm, column_mm; /* The size of a pixel. It is never guessed. */
  double black, white;      /* If both are 0, they follow from the type and the data. */
  usbone_geometry geometry;
} usbone_frame;

typedef struct usbone_point {
  float row, column, confidence;
} usbone_point;

/* It points into the segmenter, and is valid until that is next used or freed. */
typedef struct usbone_surface {
  const usbone_point* points; /* Left to right. */
  size_t point_count;         /* 0 where there is no bone. */
  const int* segment_starts;  /* The index at which each unbroken polyline starts. */
  size_t segment_count;
} usbone_surface;

USBONE_API const char* usbone_version(void);
/* As usbone::enable_amx in runtime.hpp. Returns 1 if the process may now use AMX, or else 0. */
USBONE_API int usbone_enable_amx(void);
/* The cause of this thread's last failure, as UTF-8. Never null. */
USBONE_API const char* usbone_last_error(void);

/* On failure, each of these sets its last argument to null. A null `name` is the default model. */
USBONE_API usbone_status usbone_model_bundled(const char* name, usbone_model** model);
USBONE_API usbone_status usbone_model_load(const char* utf8_path, usbone_model** model);
USBONE_API usbone_status usbone_model_from_bytes(const void* bytes, size_t size,
                                                 usbone_model** model);
/* `threads` includes the caller's; 0 is all cores. The model may be freed at once. */
USBONE_API usbone_status usbone_segmenter_create(const usbone_model* model, int threads,
                                                 usbone_segmenter** segmenter);
/* Both accept null. */
USBONE_API void usbone_model_free(usbone_model* model);
USBONE_API void usbone_segmenter_free(usbone_segmenter* segmenter);

/* Afterwards, no frame within these pixels and millimetres allocates. */
USBONE_API usbone_status usbone_segmenter_prepare(usbone_segmenter* segmenter, int rows,
                                                  int columns, double depth_mm, double width_mm);
/* On failure `surface` is empty, and the segmenter can still be used. */
USBONE_API usbone_status usbone_segment(usbone_segmenter* segmenter, const usbone_frame* frame,
                                        usbone_surface* surface);

/* Sweeps and registration, as in sweep.hpp and registration.hpp. Lengths are in millimetres, and a
   matrix is 16 numbers, row by row. */

typedef struct usbone_mesh usbone_mesh; /* Immutable. */
/* These two serve one calling thread at a time. */
typedef struct usbone_sweep usbone_sweep;
typedef struct usbone_registrar usbone_registrar;
typedef struct usbone_registration usbone_registration; /* Immutable. */

typedef struct usbone_mesh_view {
  const double* vertices; /* Three coordinates each. */
  size_t vertex_count;
  const int32_t* faces; /* Three indices each. */
  size_t face_count;
} usbone_mesh_view;

typedef struct usbone_echo {
  double position[3], direction[3], confidence;
} usbone_echo;

typedef struct usbone_sweep_point {
  double position[3], direction[3], travel[3], confidence;
  int64_t views, frame;
} usbone_sweep_point;

/* It points into the sweep, and is valid until that is next changed or freed. */
typedef struct usbone_sweep_view {
  const usbone_sweep_point* points;
  size_t point_count;
  int64_t frames, skipped;
} usbone_sweep_view;

enum {
  USBONE_TRUSTED,
  USBONE_POOR_FIT,
  USBONE_WRONG_SIDE,
  USBONE_SLIDES,
  USBONE_ROLLS,
  USBONE_AMBIGUOUS,
  USBONE_IMPRECISE
};

/* It points into the registration, and is valid until that is freed. */
typedef struct usbone_registration_view {
  double matrix[16]; /* From the scan to the CT. */
  int32_t trusted;   /* 1 or 0. */
  int32_t verdict;
  const char* reason; /* What to do if it is not trusted, and otherwise empty. */
  double residual_mm, mean_error_mm;
  const float* distances_mm; /* These two have an entry for each point of the scan. */
  const uint8_t* inliers;
  size_t point_count;
} usbone_registration_view;

/* Each of these sets its last argument to null on failure. What they read may be freed at once. */
USBONE_API usbone_status usbone_mesh_create(const usbone_mesh_view* triangles, usbone_mesh** mesh);
USBONE_API usbone_status usbone_sweep_create(usbone_sweep** sweep);
USBONE_API usbone_status usbone_sweep_copy(const usbone_sweep* sweep, usbone_sweep** copy);
USBONE_API usbone_status usbone_sweep_mesh(const usbone_sweep* sweep, usbone_mesh** mesh);
USBONE_API usbone_status usbone_registrar_create(const usbone_mesh* bone, int threads,
                                                 usbone_registrar** registrar);
/* `start` is a guess at the matrix, or null. An untrusted fit is no failure: read `trusted`. */
USBONE_API usbone_status usbone_register_sweep(usbone_registrar* registrar,
                                               const usbone_sweep* sweep, const double* start,
                                               usbone_registration** registration);
USBONE_API usbone_status usbone_register_points(usbone_registrar* registrar, const double* points,
                                                size_t point_count, const double* start,
                                                usbone_registration** registration);
/* All accept null. */
USBONE_API void usbone_mesh_free(usbone_mesh* mesh);
USBONE_API void usbone_sweep_free(usbone_sweep* sweep);
USBONE_API void usbone_registrar_free(usbone_registrar* registrar);
USBONE_API void usbone_registration_free(usbone_registration* registration);

/* Adds what `segmenter` found in its last frame. A pose with NaN in it is counted and skipped. */
USBONE_API usbone_status usbone_sweep_add(usbone_sweep* sweep, const usbone_segmenter* segmenter,
                                          const double* image_to_world);
/* Adds a frame whose points are already in the tracker's space. */
USBONE_API usbone_status usbone_sweep_add_echoes(usbone_sweep* sweep, const usbone_echo* echoes,
                                                 size_t echo_count);
/* Afterwards, adding allocates nothing until the sweep holds this many points. */
USBONE_API usbone_status usbone_sweep_reserve(usbone_sweep* sweep, size_t point_count);
USBONE_API usbone_status usbone_sweep_clear(usbone_sweep* sweep);

USBONE_API usbone_status usbone_mesh_read(const usbone_mesh* mesh, usbone_mesh_view* view);
USBONE_API usbone_status usbone_sweep_read(const usbone_sweep* sweep, usbone_sweep_view* view);
USBONE_API usbone_status usbone_registration_read(const usbone_registration* registration,
                                                  usbone_registration_view* view);
/* A 95% bound on the error at each target: three coordinates in the CT. It may be infinite. */
USBONE_API usbone_status usbone_registration_error(const usbone_registration* registration,
                                                   const double* targets, size_t target_count,
                                                   double* errors_mm);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
