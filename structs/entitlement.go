package structs

// DefaultEntitlement exists from a cluster's start, and holds the jobs that name no other.
const DefaultEntitlement = "default"
