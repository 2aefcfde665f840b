// Package httpapi serves the JSON API under /v1.
//
// It owns the route table, access rules, the checking of requests, blocking
// reads, page tokens, streams and the OpenAPI document. It reaches the cluster
// only through the interfaces in Config, and knows nothing of Raft, shards or
// stored records.
package httpapi
