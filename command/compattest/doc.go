// Package compattest holds the record of what Twine has promised to keep, in testdata, and the tests that fail when
// the source no longer keeps it. The record is lists of facts, one to a line. A line may be added and never removed.
//
// It has no code but tests, and knows nothing of how a promise is kept.
package compattest
