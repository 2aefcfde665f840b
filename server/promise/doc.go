// Package promise answers whether a fleet can keep the promises of its entitlements. It is
// pure, and knows nothing of tasks or of who holds which machine now.
//
// A promise is kept if whole machines that cover it can be set aside for it, apart from those
// of every other promise. Whatever it reports as kept has such an assignment, so an error is
// always on the side of refusing.
//
// Where every quota counts machines, the answer is exact: it is a maximum matching. Covering
// sizes with unlike machines is NP-hard, so there it is a heuristic, backed on small fleets by
// a bounded search of all assignments. How much a size falls short by is always an estimate.
package promise
