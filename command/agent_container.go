package command

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/twine/twine/structs"
)

var mirrorPath = regexp.MustCompile(`^([a-z0-9][a-z0-9._-]*/?)*$`)

// containerOptions are the agent's flags for images and containers.
type containerOptions struct {
	runc, pluginDir, cdiDir, registryCA, resolvConf string

	subnet    netip.Prefix
	plainHTTP []string
	mirrors   map[string][]string
	maxSize   structs.Bytes
}

func (o *containerOptions) flags() []agentFlag {
	return []agentFlag{
		{"runc", agentFlagPath, "Run containers with this `PROGRAM` (default: runc)", storeIn(&o.runc, parseProgram)},
		{"cni-dir", agentFlagPath, "Take the CNI plugins from `DIR` (default: where packages put them)", storeIn(&o.pluginDir, parseWholeDir)},
		{"cdi-dir", agentFlagPath, "Read CDI files from `DIR` (default: /etc/cdi and /var/run/cdi)", storeIn(&o.cdiDir, parseWholeDir)},
		{"bridge-subnet", agentFlagText, "Give bridged tasks addresses of this `CIDR` (default: 172.29.64.0/20)",
			storeIn(&o.subnet, parseSubnet)},
		{"resolv-conf", agentFlagPath, "Give containers this `FILE` as resolv.conf (default: one that names the agent)",
			storeIn(&o.resolvConf, parseWholeFile)},
		{"registry-ca", agentFlagPath, "Also trust the authorities in this PEM `FILE` for downloads", storeIn(&o.registryCA, parsePath)},
		{"registry-http", agentFlagRepeated, "Allow plain HTTP to this registry, a `HOST[:PORT]`; may be repeated", o.addPlainHTTP},
		{"registry-mirror", agentFlagRepeated, "Try a mirror first, as `REGISTRY=HOST[:PORT][/PATH]`; may be repeated", o.addMirror},
		{"image-max-size", agentFlagText, "Refuse an image or artifact that unpacks to over `SIZE` (default: 64GiB)",
			storeIn(&o.maxSize, parseImageSize)},
	}
}

func parseSubnet(text string) (netip.Prefix, error) {
	subnet, err := netip.ParsePrefix(text)
	if err != nil || !subnet.Addr().Is4() || subnet.Bits() < 8 || subnet.Bits() > 29 || subnet != subnet.Masked() {
		return subnet, fmt.Errorf("%q is not an IPv4 network from /8 to /29, such as 172.29.64.0/20", text)
	}
	return subnet, nil
}

func parseImageSize(text string) (structs.Bytes, error) {
	size, err := structs.ParseBytes(text)
	if err == nil && size < structs.MiB {
		err = errors.New("the least is 1MiB")
	}
	return size, err
}

func checkRegistry(host string) error {
	if parsed, err := url.Parse("//" + host); err != nil || host == "" || parsed.Host != host {
		return fmt.Errorf("%q is not HOST or HOST:PORT; give it with no scheme", host)
	}
	return nil
}

func (o *containerOptions) addPlainHTTP(host string) error {
	o.plainHTTP = append(o.plainHTTP, host)
	return checkRegistry(host)
}

func (o *containerOptions) addMirror(pair string) error {
	registry, mirror, found := strings.Cut(pair, "=")
	if !found {
		return fmt.Errorf("%q is not REGISTRY=MIRROR, such as docker.io=mirror.example.com", pair)
	}
	if o.mirrors == nil {
		o.mirrors = map[string][]string{}
	}
	o.mirrors[registry] = append(o.mirrors[registry], mirror)

	if err := checkRegistry(registry); err != nil {
		return err
	}
	host, prefix, _ := strings.Cut(mirror, "/")
	if strings.Contains(mirror, "//") {
		host = mirror
	} else if !mirrorPath.MatchString(prefix) {
		return fmt.Errorf("%q is not the path of a repository, such as proxy/hub", prefix)
	}
	return checkRegistry(host)
}
