// Package website holds the manual and its examples, and the tests that keep
// them valid. Nothing imports it.
package website
