package discovery

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Summary returns the row of the first half. With no ports, the job is no service.
func Summary(halves ...Half) structs.ServiceSummary {
	entitlement, job := halves[0].Entitlement, halves[0].Job
	summary := structs.ServiceSummary{Name: job.Name, Entitlement: entitlement.Name, Ports: []string{}}
	if move := entitlement.MoveStatus(job); move != nil {
		summary.MovingTo = move.To
	}

	name := func(ports []structs.Port) {
		for _, port := range ports {
			if !slices.Contains(summary.Ports, port.Name) {
				summary.Ports = append(summary.Ports, port.Name)
			}
		}
	}
	name(job.Newest().Spec.Ports)

	for _, c := range choose(halves) {
		name(c.ports)
		if summary.EndpointCount++; c.unconfirmed {
			summary.Unconfirmed++
		}
	}
	return summary
}

// Service returns a service with a page of its endpoints, and where the next page starts.
func Service(page paging.Page, halves ...Half) (service structs.Service, next string, err error) {
	after := -1
	if page.After != "" {
		if after, err = strconv.Atoi(page.After); err != nil {
			return service, "", structs.Errorf(structs.CodeInvalid, "the page token is not of this list")
		}
	}

	all := Endpoints(halves...)
	service = structs.Service{ServiceSummary: Summary(halves...), Digest: digest(all)}
	service.Endpoints = slices.DeleteFunc(all, func(endpoint structs.Endpoint) bool { return endpoint.Index <= after })

	if len(service.Endpoints) > page.Limit {
		service.Endpoints = service.Endpoints[:page.Limit]
		next = strconv.Itoa(service.Endpoints[page.Limit-1].Index)
	}
	return service, next, nil
}

func digest(endpoints []structs.Endpoint) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(endpoints) // An endpoint holds nothing that JSON cannot express.
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
