package agent

import (
	"encoding/json"
	"encoding/pem"
	"errors"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
)

// apiConfig returns the text of the client configuration for a run, or nil if it has no API identity.
func (l *loop) apiConfig(launch reconcile.Launch) ([]byte, error) {
	if launch.Spec.APIIdentity == nil {
		return nil, nil
	}
	if len(launch.APIKey) == 0 {
		return nil, errors.New("the servers sent no key for its api_identity")
	}
	return json.Marshal(l.clientConfig(launch))
}

func (l *loop) clientConfig(launch reconcile.Launch) api.Config {
	config := api.Config{Token: peer.RunToken(launch.APIKey, peer.TaskRun(launch.Key))}
	for _, host := range l.stream.Servers() {
		config.Addresses = append(config.Addresses, api.Address(host))
	}
	for _, authority := range l.stream.Authorities() {
		config.CA += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority}))
	}
	return config
}
