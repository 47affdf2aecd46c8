#include "bonsam/factors/robust_loss.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <typeinfo>

#include "bonsam/core/errors.h"

// Each comparison below sends a NaN to the branch that passes it on.

namespace bonsam::noiseModel::mEstimator {
namespace {

constexpr double squareOf(double x) { return x * x; }

double distanceOf(const Linearization& rows) {
  double sum = 0;
  for (int i = 0; i < rows.rows; ++i) sum += squareOf(rows.row(i)[rows.columns - 1]);
  return std::sqrt(sum);
}

}  // namespace

Base::~Base() = default;

void Base::reweight(Linearization& rows) const {
  const double root = std::sqrt(rows.lossWeight ? *rows.lossWeight : weight(distanceOf(rows)));
  std::for_each(rows.data, rows.row(rows.rows), [&](double& entry) { entry *= root; });
}

Scaled::Scaled(const char* name, double scale) : scale_(scale) {
  if (scale > 0 && std::isnormal(scale * scale)) return;
  std::ostringstream message;
  message << "mEstimator::" << name << ": the scale is " << scale << ". Give a positive, finite number of sigmas.";
  throw InvalidNoiseModelError(message.str());
}

bool Scaled::equals(const Base& other, double tolerance) const {
  return typeid(*this) == typeid(other) && std::abs(scale_ - static_cast<const Scaled&>(other).scale_) <= tolerance;
}

double Huber::loss(double distance) const {
  const double k = modelParameter();
  return distance <= k ? squareOf(distance) / 2 : k * (distance - k / 2);
}
double Huber::weight(double distance) const { return distance <= modelParameter() ? 1 : modelParameter() / distance; }

double Cauchy::loss(double distance) const {
  return squareOf(modelParameter()) / 2 * std::log1p(squareOf(distance / modelParameter()));
}
double Cauchy::weight(double distance) const { return 1 / (1 + squareOf(distance / modelParameter())); }

double GemanMcClure::loss(double distance) const {
  return squareOf(distance) / 2 / (1 + squareOf(distance / modelParameter()));
}
double GemanMcClure::weight(double distance) const { return 1 / squareOf(1 + squareOf(distance / modelParameter())); }

double Tukey::loss(double distance) const {
  const double u = std::min(squareOf(distance / modelParameter()), 1.0);
  return squareOf(modelParameter()) / 6 * u * (3 - u * (3 - u));  // 1 - (1 - u)^3 would cancel near zero.
}
double Tukey::weight(double distance) const {
  return squareOf(1 - std::min(squareOf(distance / modelParameter()), 1.0));
}

double Welsch::loss(double distance) const {
  return -squareOf(modelParameter()) / 2 * std::expm1(-squareOf(distance / modelParameter()));
}
double Welsch::weight(double distance) const { return std::exp(-squareOf(distance / modelParameter())); }

// The loss is the integral of the paper's weight, so that a step which lowers the weighted squares lowers the cost.
double DCS::loss(double distance) const {
  const double phi = modelParameter();
  const double squared = squareOf(distance);
  return squared <= phi ? squared / 2 : phi * (1.5 - 2 * phi / (phi + squared));
}
double DCS::weight(double distance) const {
  const double phi = modelParameter();
  return squareOf(std::min(2 * phi / (phi + squareOf(distance)), 1.0));
}

}  // namespace bonsam::noiseModel::mEstimator
