package network

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// mappedRule lets in what a mapped port has led to the bridge. The plugins accept only what a container has begun,
// so without it a machine that drops forwarded packets, as Docker and ufw make it, would close every mapped port.
// It comes after the jump to CNI-ADMIN, where an operator's own rules go.
var mappedRule = []string{"CNI-FORWARD", "-o", bridgeName, "-m", "conntrack", "--ctstate", "DNAT", "-j", "ACCEPT"}

// admitting keeps two attachments from both finding the rule absent.
var admitting sync.Mutex

// admitMapped looks each time, since a firewall that is reloaded loses the rule.
func admitMapped(ctx context.Context, run Runner, iptables string) error {
	apply := func(verb string) error {
		_, err := run(ctx, slices.Concat([]string{iptables, "--wait", verb}, mappedRule), nil, nil)
		return err
	}

	admitting.Lock()
	defer admitting.Unlock()
	if apply("--check") == nil {
		return nil
	}
	if err := apply("--append"); err != nil {
		return fmt.Errorf("open the firewall to its ports: %w", err)
	}
	return nil
}
