package structs

import (
	"maps"
	"slices"
	"strings"
)

// HugepageSizes are the sizes of huge page, as files write them.
var HugepageSizes = []string{"2MiB", "1GiB"}

const hugepagePrefix = "hugepages-"

// Hugepages is a number of pages for each of some HugepageSizes.
type Hugepages map[string]int

// HugepageBytes returns the size of one page, or zero if size is none of HugepageSizes.
func HugepageBytes(size string) Bytes {
	switch size {
	case "2MiB":
		return 2 * MiB
	case "1GiB":
		return GiB
	}
	return 0
}

// hugepageResource returns the name under which pages of a size are counted among the custom resources.
func hugepageResource(size string) string { return hugepagePrefix + strings.ToLower(size) }

// HugepageSizeOf is the inverse of HugepageResource. It returns "" for any other resource.
func HugepageSizeOf(resource string) string {
	for _, size := range HugepageSizes {
		if hugepageResource(size) == resource {
			return size
		}
	}
	return ""
}

// Bytes returns the memory in all the pages.
func (h Hugepages) Bytes() (total Bytes) {
	for size, pages := range h {
		total += Bytes(pages) * HugepageBytes(size)
	}
	return total
}

// into returns amounts with the pages in place of those that it had of their sizes.
func (h Hugepages) into(amounts CustomResources) CustomResources {
	if len(h) == 0 {
		return amounts
	}

	all := maps.Collect(amounts.All())
	for size, pages := range h {
		all[hugepageResource(size)] = int64(pages)
	}
	return joinAmounts(all)
}

func (h Hugepages) validate(p *problems, field string) {
	for _, size := range slices.Sorted(maps.Keys(h)) {
		if page := HugepageBytes(size); page == 0 {
			p.invalid(field, `has the size %s, not "2MiB" or "1GiB"%s`, quote(size), DidYouMean(size, HugepageSizes))
		} else {
			checkRange(p, field+"."+size, h[size], 0, int(MaxMemory/page))
		}
	}
}

func (r TaskResources) validateHugepages(p *problems) {
	r.Hugepages.validate(p, "resources.hugepages")
	for name := range r.Custom.All() {
		if size := HugepageSizeOf(name); size != "" {
			p.invalid("resources.custom", "has %s; ask for those with hugepages = { %q = PAGES }", quote(name), size)
		}
	}
}
