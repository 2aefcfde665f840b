package peer

import (
	"time"

	"github.com/twine/twine/structs"
)

// ProgressInterval is how often an agent tells of a download.
const ProgressInterval = 2 * time.Second

// ImageCall has Resolve or Pull set. The agent answers with ImageResults, of which the last is Done.
type ImageCall struct {
	// Resolve is an image whose digest is wanted.
	Resolve string `codec:"resolve,omitempty"`
	// Pull has images that the machine will soon need.
	Pull []structs.PinnedImage `codec:"pull,omitempty"`
	// Login is the job's, if it has one.
	Login *RegistryLogin `codec:"login,omitempty"`
}

// RegistryLogin is the value of a secret, for the registry of one image.
type RegistryLogin struct {
	Image  string `codec:"image"`
	Secret string `codec:"secret"`
	Value  []byte `codec:"value"`
}

// ImageResult is a Note on the progress, or the end of an ImageCall.
type ImageResult struct {
	Note    string `codec:"note,omitempty"`
	Done    bool   `codec:"done,omitempty"`
	Digest  string `codec:"digest,omitempty"`
	Problem string `codec:"problem,omitempty"`
	// Refused says that the Problem is a plain refusal, and no outage.
	Refused bool `codec:"refused,omitempty"`
}
