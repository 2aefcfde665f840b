package peer

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/twine/twine/structs"
)

// A run's token is stored on no server. Servers derive a key for each placement from one of the
// cluster's, and its agent derives each run's token from that, also while it reaches no server.

// RunTokenPrefix lets people and secret scanners tell what a token is.
const RunTokenPrefix = "twine_task_"

// runClaim is what a token says of its run. No name holds a space.
const runClaim = "%s %s %d %d %d"

// PlacementKey returns the key from which the tokens of one placement's runs derive.
func PlacementKey(clusterKey []byte, task structs.TaskID, placement uint64) []byte {
	return sign(clusterKey, fmt.Sprintf("%s %d", task, placement))
}

// RunToken returns the secret of a run's API token.
func RunToken(placementKey []byte, run TaskRun) string {
	claim := fmt.Sprintf(runClaim, run.Task.Entitlement, run.Task.Job, run.Task.Index, run.Run.Placement, run.Run.Attempt)
	encode := base64.RawURLEncoding.EncodeToString
	return RunTokenPrefix + encode([]byte(claim)) + "." + encode(sign(placementKey, claim))
}

// VerifyRunToken returns the run that a token was made for, if it derives from one of the cluster's keys.
func VerifyRunToken(secret string, clusterKeys [][]byte) (run TaskRun, genuine bool) {
	encoded, _, _ := strings.Cut(strings.TrimPrefix(secret, RunTokenPrefix), ".")
	claim, err := base64.RawURLEncoding.DecodeString(encoded)
	if err == nil {
		_, err = fmt.Sscanf(string(claim), runClaim, &run.Task.Entitlement, &run.Task.Job, &run.Task.Index, &run.Run.Placement, &run.Run.Attempt)
	}

	for _, key := range clusterKeys {
		if err == nil && hmac.Equal([]byte(secret), []byte(RunToken(PlacementKey(key, run.Task, run.Run.Placement), run))) {
			return run, true
		}
	}
	return TaskRun{}, false
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
