package api

import (
	"slices"
	"strings"
	"sync"
)

// serverList orders the servers by how likely each is to answer.
type serverList struct {
	// configured are never forgotten: one may be a tunnel that no server knows of.
	configured []string

	mutex sync.Mutex
	order []string
}

func newServerList(configured, known []string) *serverList {
	list := &serverList{configured: normalizeAll(configured)}
	list.order = normalizeAll(slices.Concat(known, configured))
	return list
}

// normalizeAll drops repeats and what is no address.
func normalizeAll(addresses []string) []string {
	var result []string
	for _, address := range addresses {
		if normal, ok := normalizeAddress(strings.TrimSpace(address)); ok && !slices.Contains(result, normal) {
			result = append(result, normal)
		}
	}
	return result
}

func (l *serverList) all() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.order)
}

// next returns the best server that has not been tried.
func (l *serverList) next(tried map[string]bool) (string, bool) {
	for _, address := range l.all() {
		if !tried[address] {
			return address, true
		}
	}
	return "", false
}

// learn replaces the servers that were learned before by those of a HeaderServers.
func (l *serverList) learn(header string) {
	listed := strings.Split(header, ",")
	listed = normalizeAll(listed[:min(len(listed), MaxServers)])
	if len(listed) == 0 {
		return
	}

	l.mutex.Lock()
	defer l.mutex.Unlock()

	kept := slices.DeleteFunc(l.order, func(address string) bool {
		return !slices.Contains(listed, address) && !slices.Contains(l.configured, address)
	})
	l.order = normalizeAll(slices.Concat(kept, listed))
}

// rank moves a server to the front if it answered well, else to the back.
func (l *serverList) rank(address string, good bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()

	at := slices.Index(l.order, address)
	if at < 0 {
		return
	}

	l.order = slices.Delete(l.order, at, at+1)
	if good {
		l.order = slices.Insert(l.order, 0, address)
	} else {
		l.order = append(l.order, address)
	}
}
