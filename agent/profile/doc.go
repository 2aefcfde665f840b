// Package profile gives a machine the settings of a host profile, and gives it its own back.
//
// Each kind of setting is a file that implements kind. The Switcher treats them all alike: it stores
// what a key held before it first changes it, so that going from any state to any settings is one
// procedure, which can be repeated. That procedure is the switch, the rollback, the resumption after
// a crash, and the return of the settings after a reboot.
//
// The package must not know of tasks or servers. The reconciler decides when a switch may begin.
package profile
