// Package structs holds Twine's public nouns and error codes, one file per noun.
//
// The types are the JSON of the HTTP API. The package imports only the standard
// library and knows nothing of how the nouns are stored or moved.
package structs
