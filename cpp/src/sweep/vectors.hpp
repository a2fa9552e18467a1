#pragma once
// Vectors and small matrices, for geometry in three dimensions and rigid motions in six.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <usbone/mesh.hpp>

namespace usbone::detail {

template <std::size_t N>
using Vector = std::array<double, N>;
template <std::size_t Rows, std::size_t Columns = Rows>
using Matrix = std::array<Vector<Columns>, Rows>;

// These five serve matrices too, row by row.
template <class T, std::size_t N>
std::array<T, N>& operator+=(std::array<T, N>& a, const std::array<T, N>& b) {
  for (std::size_t i = 0; i < N; ++i) a[i] += b[i];
  return a;
}
template <class T, std::size_t N>
std::array<T, N> operator*(double factor, std::array<T, N> a) {
  for (T& item : a) item = factor * item;
  return a;
}
template <class T, std::size_t N>
std::array<T, N> operator+(std::array<T, N> a, const std::array<T, N>& b) {
  return a += b;
}
template <class T, std::size_t N>
std::array<T, N> operator-(const std::array<T, N>& a) {
  return -1.0 * a;
}
template <class T, std::size_t N>
std::array<T, N> operator-(std::array<T, N> a, const std::array<T, N>& b) {
  for (std::size_t i = 0; i < N; ++i) a[i] = a[i] - b[i];
  return a;
}

constexpr double square(double value) { return value * value; }

template <std::size_t N>
double dot(const Vector<N>& a, const Vector<N>& b) {
  double sum = a[0] * b[0];
  for (std::size_t i = 1; i < N; ++i) sum += a[i] * b[i];
  return sum;
}
inline double squared_length(const Vector3& a) { return dot(a, a); }
inline double length(const Vector3& a) { return std::sqrt(dot(a, a)); }

inline Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// The zero vector stays zero.
inline Vector3 unit(const Vector3& a) {
  const double size = length(a);
  return size > 0 ? (1 / size) * a : a;
}

template <std::size_t R, std::size_t C>
Vector<R> operator*(const Matrix<R, C>& a, const Vector<C>& x) {
  Vector<R> product;
  for (std::size_t i = 0; i < R; ++i) product[i] = dot(a[i], x);
  return product;
}

template <std::size_t R, std::size_t K, std::size_t C>
Matrix<R, C> operator*(const Matrix<R, K>& a, const Matrix<K, C>& b) {
  Matrix<R, C> product{};
  for (std::size_t i = 0; i < R; ++i) {
    for (std::size_t k = 0; k < K; ++k) product[i] += a[i][k] * b[k];
  }
  return product;
}

template <std::size_t R, std::size_t C>
Matrix<C, R> transposed(const Matrix<R, C>& a) {
  Matrix<C, R> result;
  for (std::size_t i = 0; i < R; ++i) {
    for (std::size_t j = 0; j < C; ++j) result[j][i] = a[i][j];
  }
  return result;
}

template <std::size_t R, std::size_t C>
Matrix<R, C> outer(const Vector<R>& a, const Vector<C>& b) {
  Matrix<R, C> product;
  for (std::size_t i = 0; i < R; ++i) product[i] = a[i] * b;
  return product;
}

template <std::size_t N>
Matrix<N> identity() {
  Matrix<N> matrix{};
  for (std::size_t i = 0; i < N; ++i) matrix[i][i] = 1;
  return matrix;
}

template <std::size_t N>
double trace(const Matrix<N>& a) {
  double sum = 0;
  for (std::size_t i = 0; i < N; ++i) sum += a[i][i];
  return sum;
}

/// The rows of a rotation: two unit vectors across the unit vector `axis`, and then `axis`.
inline Matrix<3> axes_around(const Vector3& axis) {
  const Vector3 first =
      unit(cross(axis, std::abs(axis[0]) < 0.7 ? Vector3{1, 0, 0} : Vector3{0, 1, 0}));
  return {first, cross(axis, first), axis};
}

/// The inverse of the Cholesky factor of a positive definite matrix: `w a w' = 1`.
template <std::size_t N>
Matrix<N> whitening(const Matrix<N>& a) {
  Matrix<N> w = identity<N>();
  for (std::size_t i = 0; i < N; ++i) {
    for (std::size_t j = 0; j < i; ++j) w[i] = w[i] - dot(w[i], a * w[j]) * w[j];
    w[i] = (1 / std::sqrt(std::max(dot(w[i], a * w[i]), 1e-30))) * w[i];
  }
  return w;
}

/// The inverse of a positive definite matrix.
template <std::size_t N>
Matrix<N> inverse(const Matrix<N>& a) {
  const Matrix<N> w = whitening(a);
  return transposed(w) * w;
}

template <std::size_t N>
struct Eigensystem {
  Vector<N> values;   ///< Smallest first.
  Matrix<N> vectors;  ///< One in each row.
};

/// Of a symmetric matrix, by Jacobi's rotations.
template <std::size_t N>
Eigensystem<N> eigensystem(Matrix<N> a) {
  constexpr int kMaxRounds = 12;
  Matrix<N> vectors = identity<N>();
  bool rotated = true;
  for (int round = 0; round < kMaxRounds && rotated; ++round) {
    rotated = false;
    for (std::size_t p = 0; p < N; ++p) {
      for (std::size_t q = p + 1; q < N; ++q) {
        if (!(std::abs(a[p][q]) > 1e-7 * (std::abs(a[p][p]) + std::abs(a[q][q])))) continue;
        rotated = true;
        const double theta = (a[q][q] - a[p][p]) / (2 * a[p][q]);
        const double tangent =
            std::copysign(1.0, theta) / (std::abs(theta) + std::sqrt(1 + square(theta)));
        const double cosine = 1 / std::sqrt(1 + square(tangent));
        const auto turn = [&](double& x, double& y) {
          const double old = x;
          x = cosine * (old - tangent * y);
          y = cosine * (y + tangent * old);
        };
        for (std::size_t k = 0; k < N; ++k) turn(a[k][p], a[k][q]);
        for (std::size_t k = 0; k < N; ++k) turn(a[p][k], a[q][k]);
        for (std::size_t k = 0; k < N; ++k) turn(vectors[p][k], vectors[q][k]);
      }
    }
  }
  Eigensystem<N> result{{}, vectors};
  for (std::size_t i = 0; i < N; ++i) {
    result.values[i] = a[i][i];
    for (std::size_t j = i; j > 0 && result.values[j] < result.values[j - 1]; --j) {
      std::swap(result.values[j], result.values[j - 1]);
      std::swap(result.vectors[j], result.vectors[j - 1]);
    }
  }
  return result;
}

/// The weighted mean and covariance of points, which should lie near the origin.
class Moments {
 public:
  void add(const Vector3& point, double weight = 1) {
    weight_ += weight;
    sum_ += weight * point;
    products_ += outer(weight * point, point);
  }
  [[nodiscard]] double weight() const { return weight_; }
  [[nodiscard]] Vector3 mean() const { return (1 / weight_) * sum_; }
  [[nodiscard]] Matrix<3> covariance() const {
    return (1 / weight_) * products_ - outer(mean(), mean());
  }

 private:
  double weight_ = 0;
  Vector3 sum_{};
  Matrix<3> products_{};
};

/// The smallest box that holds some points.
struct Box {
  Vector3 low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Vector3 high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  void add(const Vector3& point) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }
  [[nodiscard]] Vector3 size() const { return high - low; }
  [[nodiscard]] double longest_side() const { return std::ranges::max(size()); }
};

}  // namespace usbone::detail
