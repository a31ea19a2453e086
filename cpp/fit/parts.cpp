#include "fit/parts.hpp"

#include <map>

namespace distboost {
namespace {

std::vector<Pass> read_by(Pass pass) {
  if (pass == Pass::kDerivatives) return {Pass::kMove, Pass::kVariances};
  if (pass == Pass::kInformation) return {Pass::kDerivatives};
  if (pass == Pass::kScores) return {Pass::kMove, Pass::kVariances, Pass::kInformation};
  return {};
}

}  // namespace

Parts::Parts(Index rows, double weight, int parameters, const std::vector<const Design*>& designs,
             std::vector<double> position, Exchange exchange)
    : rows_(rows),
      weight_(weight),
      parameters_(parameters),
      position_(std::move(position)),
      exchange_(std::move(exchange)) {
  for (std::size_t j = 0; j < designs.size(); ++j) {
    places_[designs[j]] = {j, stride_};
    stride_ += designs[j]->columns();
  }
  direction_.resize(++stride_ * parameters);
  if (position_.empty()) position_ = direction_;
  if (position_.size() != direction_.size()) throw std::invalid_argument("a wrong position");
}

std::shared_ptr<const Parts::Message> Parts::post(Pass pass, const Fields& fields) {
  const auto message = std::make_shared<Message>();
  message->values = {++count_, static_cast<double>(pass)};
  message->values.insert(message->values.end(), fields.written().begin(), fields.written().end());
  if (pass == Pass::kScores) message->reads = read_by_correction_;
  for (const Pass earlier : read_by(pass)) {
    message->reads.push_back(last_[static_cast<int>(earlier)]);
  }
  if (static_cast<int>(pass) < kKept) last_[static_cast<int>(pass)] = message;
  return message;
}

void Parts::tell_variances(const Fields& fields, bool with_covariances) {
  post(Pass::kVariances, fields);
  read_by_correction_.clear();
  for (const Pass earlier : {Pass::kMove, Pass::kDerivatives}) {
    if (with_covariances) read_by_correction_.push_back(last_[static_cast<int>(earlier)]);
  }
}

Sums Parts::ask(Pass pass, const Fields& fields) {
  std::vector<std::shared_ptr<const Message>> open{post(pass, fields)};
  open.insert(open.end(), last_.begin(), last_.end());
  open.insert(open.end(), read_by_correction_.begin(), read_by_correction_.end());
  std::map<double, std::shared_ptr<const Message>> by_number;
  while (!open.empty()) {
    const std::shared_ptr<const Message> message = std::move(open.back());
    open.pop_back();
    if (!message || !by_number.emplace(message->values[0], message).second) continue;
    open.insert(open.end(), message->reads.begin(), message->reads.end());
  }
  Messages messages;
  for (const auto& entry : by_number) messages.push_back(&entry.second->values);
  return exchange_(messages);
}

void Parts::aim(const double* constants) {
  std::fill(direction_.begin(), direction_.end(), 0.0);
  for (int k = 0; constants && k < parameters_; ++k) {
    direction_[k * stride_] = direction_[(k + 1) * stride_ - 1] = constants[k];
  }
}

void Parts::aim_along(int parameter, const Design& design, const double* coefficients) {
  double* own = &direction_[parameter * stride_ + places_.at(&design).second];
  for (Index j = 0; j < design.columns(); ++j) own[j] += coefficients[j];
}

void Parts::step(double share) {
  if (share == 1) origin_ = position_;
  for (std::size_t j = 0; j < position_.size(); ++j) {
    position_[j] = share == 0 ? origin_[j] : origin_[j] + share * direction_[j];
  }
}

Sums Parts::move() {
  Fields fields;
  fields(position_);
  return ask(Pass::kMove, fields);
}

}  // namespace distboost
