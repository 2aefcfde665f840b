package jobspec

import (
	"errors"

	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

func containerFields(container *structs.Container) []field {
	return []field{
		attribute("read_only", &container.ReadOnly, boolean),
		attribute("shm_size", &container.ShmSize, nonZero(size)),
		attribute("ulimits", &container.Ulimits, mapOf(`{ nofile = 65536 }`, wholeNumber)),
		attribute("capabilities", &container.Capabilities, texts(`["NET_ADMIN"]`)),
		attribute("devices", &container.Devices, texts(`["/dev/fuse"]`)),
		attribute("privileged", &container.Privileged, boolean),
		attribute("host_pid", &container.HostPID, boolean),

		namedBlocks("mount", "mounts", &container.Mounts, mountFields),
		namedBlocks("tmpfs", "tmpfs", &container.Tmpfs, tmpfsFields),
	}
}

func mountFields(mount *structs.Mount, path string) []field {
	mount.Path = path
	return []field{attribute("source", &mount.Source, text), attribute("read_only", &mount.ReadOnly, boolean)}
}

func tmpfsFields(tmpfs *structs.Tmpfs, path string) []field {
	tmpfs.Path = path
	return []field{attribute("size", &tmpfs.Size, nonZero(size))}
}

func processFields(process *structs.Process, name string) []field {
	process.Name = name
	return []field{
		attribute("image", &process.Image, nonZero(text)),
		attribute("command", &process.Command, command),
		attribute("args", &process.Args, arguments),
		attribute("env", &process.Env, environment),
		attribute("env_files", &process.EnvFiles, texts(`["app.env"]`)),
		attribute("work_dir", &process.WorkDir, argument),
		attribute("user", &process.User, text),
	}
}

func artifactFields(artifact *structs.Artifact, name string) []field {
	artifact.Name = name
	return []field{
		attribute("url", &artifact.URL, text),
		attribute("checksum", &artifact.Checksum, text),
		attribute("unpack", &artifact.Unpack, boolean),
	}
}

// arguments refuses an empty list, which a stored job could not tell from none.
func arguments(value cty.Value) ([]string, error) {
	words, err := command(value)
	if err == nil && len(words) == 0 {
		err = errors.New("it cannot be empty; leave it out for the image's arguments, or give the entrypoint alone as command")
	}
	return words, err
}
