// Package fleetjob ties the store of the fleet jobs to root. That store has the form of a shard's, and
// the ordinary scheduler runs on it. This package gives it every machine, whoever owns it, and tells
// root what its jobs take of each. It knows nothing of agents, or of the owners' tasks.
package fleetjob

// Everyone is the entitlement that holds all machines in the store. Each that has
// a fleet job is its child there. No user can give an entitlement this name.
const Everyone = "(fleet)"
