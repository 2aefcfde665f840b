package discovery

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// tree is a part of Traefik's configuration. Traefik reads field names in any case, and numbers and booleans from text.
type tree = map[string]any

// traefikLists are the fields that a tag gives as words between commas, and that a document must give as a list.
var traefikLists = strings.Fields(`entrypoints middlewares parentrefs sans prefixes users sourcerange excludedips status
	authresponseheaders authrequestheaders addauthcookiestoresponse excludedcontenttypes includedcontenttypes encodings
	accesscontrolallowheaders accesscontrolallowmethods accesscontrolalloworiginlist accesscontrolalloworiginlistregex
	accesscontrolexposeheaders allowedhosts hostsproxyheaders`)

// indexed matches a field such as "domains[0]".
var indexed = regexp.MustCompile(`^(.+)\[(\d{1,2})\]$`)

// Traefik returns the configuration for its HTTP provider, from the ports that have the tag traefik.enable=true.
// Of two ports that give a router, service or middleware the same name, the first has it.
func Traefik(ports []Port) map[string]any {
	config := tree{}
	for _, port := range ports {
		tags := traefikTags(port.Tags)
		if enable, _ := tags["enable"].(string); !strings.EqualFold(enable, "true") {
			continue
		}
		if tags["http"] == nil && tags["tcp"] == nil && tags["udp"] == nil {
			tags["http"] = tree{}
		}

		for _, protocol := range []string{"http", "tcp", "udp"} {
			if own, found := tags[protocol].(tree); found {
				port.completeTraefik(protocol, own)
				adopt(branch(config, protocol), own)
			}
		}
	}
	return config
}

func traefikTags(tags []string) tree {
	root := tree{}
	for _, tag := range tags {
		key, value, _ := strings.Cut(tag, "=")
		if path := strings.Split(strings.TrimSpace(key), "."); len(path) > 1 && strings.EqualFold(path[0], "traefik") {
			setTag(root, path[1:], strings.TrimSpace(value))
		}
	}
	return root
}

func setTag(node tree, path []string, value string) {
	for depth, name := range path {
		// Only the user's own names keep their case: those of routers and the like, and of headers.
		if depth != 2 && (depth < 2 || !strings.HasSuffix(strings.ToLower(path[depth-1]), "headers") || depth == 4) {
			name = strings.ToLower(name)
		}

		switch _, isBranch := node[name].(tree); {
		case depth < len(path)-1:
			node = branch(node, name)
		case isBranch: // As in tls=true beside tls.certresolver.
		case depth > 2 && slices.Contains(traefikLists, name):
			node[name] = strings.Fields(strings.ReplaceAll(value, ",", " "))
		default:
			node[name] = value
		}
	}
}

// branch returns the tree under a name, which it makes if need be.
func branch(node tree, name string) tree {
	if parts := indexed.FindStringSubmatch(name); parts != nil {
		list, _ := node[parts[1]].([]tree)
		at, _ := strconv.Atoi(parts[2])
		for len(list) <= at {
			list = append(list, tree{})
		}
		node[parts[1]] = list
		return list[at]
	}

	child, found := node[name].(tree)
	if !found {
		child = tree{}
		node[name] = child
	}
	return child
}

// completeTraefik gives the port's services its endpoints, and adds what Traefik's own providers would: a service, a router and a rule.
func (p *Port) completeTraefik(protocol string, own tree) {
	name := p.Job.Entitlement + "-" + p.Job.Name + "-" + p.Name
	services, routers := branch(own, "services"), branch(own, "routers")
	if len(services) == 0 {
		services[name] = tree{}
	}
	if len(routers) == 0 && protocol == "http" {
		routers[name] = tree{}
	}

	names := slices.Sorted(maps.Keys(services))
	for _, service := range names {
		balancer := branch(branch(services, service), "loadbalancer")
		scheme, _ := branch(balancer, "server")["scheme"].(string)
		delete(balancer, "server")
		balancer["servers"] = p.traefikServers(protocol, cmp.Or(scheme, "http"))
	}

	for _, each := range slices.Sorted(maps.Keys(routers)) {
		router := branch(routers, each)
		if router["service"] == nil {
			router["service"] = names[0]
		}
		if router["rule"] == nil && protocol == "http" {
			router["rule"] = "Host(`" + p.Job.Name + "." + p.Job.Entitlement + ".twine`)"
		}
	}
}

func (p *Port) traefikServers(protocol, scheme string) []tree {
	servers := []tree{}
	for _, member := range p.Members {
		if member.Listed && protocol == "http" {
			servers = append(servers, tree{"url": scheme + "://" + member.HostPort(p.Name)})
		} else if member.Listed {
			servers = append(servers, tree{"address": member.HostPort(p.Name)})
		}
	}
	return servers
}

func adopt(into, own tree) {
	for _, kind := range []string{"routers", "services", "middlewares"} {
		named, _ := own[kind].(tree)
		for name, definition := range named {
			if _, sound := definition.(tree); sound && branch(into, kind)[name] == nil {
				branch(into, kind)[name] = definition
			}
		}
	}
}
