package network

import "testing"

func TestABridgedContainerGetsResolversThatItCanReach(t *testing.T) {
	const stub, upstream = "nameserver 127.0.0.53\nsearch corp\n", "nameserver 192.0.2.1\nnameserver 2001:db8::1\nsearch corp\n"

	for _, c := range []struct{ own, upstream, want string }{
		{"nameserver 127.0.0.1\nnameserver 192.0.2.9\noptions ndots:2\n", upstream, "nameserver 192.0.2.9\noptions ndots:2\n"},
		{stub, upstream, "nameserver 192.0.2.1\nsearch corp\n"},
		{stub, "", "search corp\n"},
	} {
		if got := reachable(c.own, c.upstream); got != c.want {
			t.Errorf("of %q got %q, want %q", c.own, got, c.want)
		}
	}
}
