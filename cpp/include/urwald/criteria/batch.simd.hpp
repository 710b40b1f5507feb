// The number type that a criterion's formulas are instantiated with. It holds an array and not a
// vector, since the formulas are compiled for no particular instruction set, and a vector would be
// passed differently on the two sides of a call that is not inlined.

class Batch {
 public:
  Batch(double x = 0) { store(lanes_, splat<Doubles>(x)); }  // NOLINT: implicit
  explicit Batch(Doubles x) { store(lanes_, x); }
  static Batch at(const double* from) { return Batch(load<Doubles>(from)); }

  Doubles lanes() const { return load<Doubles>(lanes_); }

 private:
  double lanes_[kDoubleLanes];
};

/// The result of comparing batches. It is no bool, as the cuts of a batch may differ: use `where`.
class UseWhereInsteadOfIf {
 public:
  explicit UseWhereInsteadOfIf(Longs x) { store(lanes_, x); }
  Longs lanes() const { return load<Longs>(lanes_); }

 private:
  std::int64_t lanes_[kDoubleLanes];
};
using Truths = UseWhereInsteadOfIf;

inline Batch operator-(Batch a) { return Batch(-a.lanes()); }
inline Batch operator+(Batch a, Batch b) { return Batch(a.lanes() + b.lanes()); }
inline Batch operator-(Batch a, Batch b) { return Batch(a.lanes() - b.lanes()); }
inline Batch operator*(Batch a, Batch b) { return Batch(a.lanes() * b.lanes()); }
inline Batch operator/(Batch a, Batch b) { return Batch(a.lanes() / b.lanes()); }
inline Batch& operator+=(Batch& a, Batch b) { return a = a + b; }
inline Batch& operator-=(Batch& a, Batch b) { return a = a - b; }
inline Batch& operator*=(Batch& a, Batch b) { return a = a * b; }
inline Batch& operator/=(Batch& a, Batch b) { return a = a / b; }

inline Truths operator<(Batch a, Batch b) { return Truths(a.lanes() < b.lanes()); }
inline Truths operator<=(Batch a, Batch b) { return Truths(a.lanes() <= b.lanes()); }
inline Truths operator>(Batch a, Batch b) { return b < a; }
inline Truths operator>=(Batch a, Batch b) { return b <= a; }
inline Truths operator==(Batch a, Batch b) { return Truths(a.lanes() == b.lanes()); }
inline Truths operator!=(Batch a, Batch b) { return Truths(a.lanes() != b.lanes()); }
inline Truths operator!(Truths a) { return Truths(~a.lanes()); }
inline Truths operator&&(Truths a, Truths b) { return Truths(a.lanes() & b.lanes()); }
inline Truths operator||(Truths a, Truths b) { return Truths(a.lanes() | b.lanes()); }

inline Batch where(Truths condition, Batch a, Batch b) {
  return Batch(condition.lanes() != 0 ? a.lanes() : b.lanes());
}

inline Batch min(Batch a, Batch b) { return Batch(lane_min(a.lanes(), b.lanes())); }
inline Batch max(Batch a, Batch b) { return Batch(lane_max(a.lanes(), b.lanes())); }
inline Batch abs(Batch x) { return Batch(abs(x.lanes())); }
inline Batch sqrt(Batch x) { return Batch(sqrt(x.lanes())); }
inline Batch exp(Batch x) { return Batch(exp(x.lanes())); }
inline Batch log(Batch x) { return Batch(any_log(x.lanes())); }
inline Batch log2(Batch x) { return Batch(any_log<true>(x.lanes())); }
inline Batch pow(Batch x, Batch y) { return Batch(pow(x.lanes(), y.lanes())); }
