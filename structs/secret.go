package structs

import (
	"encoding/base64"
	"maps"
	"slices"
	"time"
)

// The limits on secrets.
const (
	MaxSecretBytes = 64 << 10
	// MaxTaskSecrets bounds those that one job names.
	MaxTaskSecrets = 64
)

// Secret is a row in the list of secrets. No route gives a value.
type Secret struct {
	Name        string `json:"name"`
	Entitlement string `json:"entitlement"`
	// Version rises with each new value.
	Version   int       `json:"version"`
	UpdatedAt time.Time `json:"updated_at"`
	// Jobs are those whose newest version names it.
	Jobs []string `json:"jobs"`
}

// PutSecretRequest has a secret's new value, in one of its fields.
type PutSecretRequest struct {
	// Value is for text.
	Value string `json:"value,omitempty"`
	// ValueBase64 is for a value that is not UTF-8.
	ValueBase64 string `json:"value_base64,omitempty"`
}

// Bytes returns the value, or what is wrong with it.
func (r PutSecretRequest) Bytes() ([]byte, error) {
	decoded, err := base64.StdEncoding.DecodeString(r.ValueBase64)
	value := append([]byte(r.Value), decoded...)

	switch {
	case r.Value != "" && r.ValueBase64 != "":
		return nil, invalid("give value or value_base64, not both")
	case err != nil:
		return nil, invalid("value_base64 is not base64")
	case len(value) == 0:
		return nil, invalid("the secret is empty")
	case len(value) > MaxSecretBytes:
		return nil, Errorf(CodeTooLarge, "the secret is over the limit of %s", Bytes(MaxSecretBytes))
	}
	return value, nil
}

// SecretChange is the answer to a committed write to a secret.
type SecretChange struct {
	Name        string  `json:"name"`
	Entitlement string  `json:"entitlement"`
	Outcome     Outcome `json:"outcome"`
	// Version is the secret's newest.
	Version int `json:"version"`
	// Jobs are the rollouts that it has begun.
	Jobs []JobChange `json:"jobs"`
}

// TaskSecrets returns the names, in order, of the secrets that the task's processes are given.
// It has those of templates only once they are in SecretVersions.
func (s *TaskSpec) TaskSecrets() []string {
	if len(s.SecretVersions)+len(s.SecretEnv)+len(s.SecretFiles) == 0 {
		return nil
	}

	names := slices.Collect(maps.Keys(s.SecretVersions))
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Values(s.SecretEnv)), maps.Values(s.SecretFiles))
	slices.Sort(names)
	return slices.Compact(names)
}

// NamesSecret reports whether a spec that the servers have stored needs the secret.
func (s *TaskSpec) NamesSecret(name string) bool {
	_, pinned := s.SecretVersions[name]
	return pinned || s.RegistryLogin == name
}

func (s *TaskSpec) validateSecrets(p *problems) {
	if !p.fits("secret_env", len(s.SecretEnv), MaxTaskSecrets, "entries") ||
		!p.fits("secret_files", len(s.SecretFiles), MaxTaskSecrets, "entries") {
		return
	}

	p.checkEnv("secret_env", s.SecretEnv, declared{})
	for _, variable := range slices.Sorted(maps.Keys(s.SecretEnv)) {
		p.checkSecretName("secret_env."+variable, s.SecretEnv[variable])
		if _, twice := s.Env[variable]; twice {
			p.invalid("secret_env."+variable, "is in env too")
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.SecretFiles)) {
		p.checkSecretName("secret_files", s.SecretFiles[path])
	}

	if s.RegistryLogin != "" && (s.Image == "" || IsLocalImage(s.Image)) {
		p.invalid("registry_login", "needs an image that comes from a registry")
	} else if s.RegistryLogin != "" {
		p.checkSecretName("registry_login", s.RegistryLogin)
	}
}

// checkSecretName does not repeat what it refuses, which may be a value in the place of a name.
func (p *problems) checkSecretName(field, name string) {
	if ValidateName("secret", name) != nil {
		p.invalid(field, `must name a secret of the job's entitlement, such as "db-password": lower-case letters, digits, "-" and "_"`)
	}
}
