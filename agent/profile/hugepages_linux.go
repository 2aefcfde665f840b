package profile

import (
	"context"
	"fmt"
	"strconv"

	"github.com/twine/twine/structs"
)

// hugepages has the sizes of page for keys.
type hugepages struct{ *machine }

func poolFile(size, name string) string {
	return fmt.Sprintf("sys/kernel/mm/hugepages/hugepages-%dkB/%s", structs.HugepageBytes(size)/structs.KiB, name)
}

func (hugepages) traits() traits { return traits{name: structs.SettingHugepages} }

func (h hugepages) can(_ context.Context, abilities *abilities) {
	var sizes []string
	var obstacle error
	for _, size := range structs.HugepageSizes {
		if err := h.writable(poolFile(size, "nr_hugepages"), "the kernel has no hugepages"); err == nil {
			sizes, obstacle = append(sizes, size), nil
		} else if sizes == nil && obstacle == nil {
			obstacle = err
		}
	}
	abilities.note(structs.SettingHugepages, obstacle, sizes...)
}

// want puts the larger pages first, while memory is least broken up.
func (hugepages) want(settings *structs.HostSettings) (entries []entry, _ error) {
	for _, size := range []string{"1GiB", "2MiB"} {
		if pages, set := settings.Hugepages[size]; set {
			entries = append(entries, entry{size, strconv.Itoa(pages)})
		}
	}
	return entries, nil
}

// read leaves out the surplus pages, which go as soon as they are no longer in use.
func (h hugepages) read(_ context.Context, size string) (string, error) {
	text, err := h.readFile(poolFile(size, "nr_hugepages"))
	pages, pagesErr := strconv.Atoi(text)
	surplus, surplusErr := strconv.Atoi(h.readOr(poolFile(size, "surplus_hugepages"), "0"))
	if pagesErr == nil && surplusErr == nil {
		text = strconv.Itoa(pages - surplus)
	}
	return text, err
}

// apply asks twice. The kernel gives what it can find, with no error, and finds more once caches are out of the way.
func (h hugepages) apply(ctx context.Context, size, pages string) error {
	err := h.writeFile(poolFile(size, "nr_hugepages"), pages)
	if got, _ := h.read(ctx, size); err != nil || got == pages {
		return err
	}

	// If either fails, the read-back tells how many pages there are.
	_ = h.writeFile("proc/sys/vm/drop_caches", "3")
	_ = h.writeFile("proc/sys/vm/compact_memory", "1")
	return h.writeFile(poolFile(size, "nr_hugepages"), pages)
}

func (h hugepages) undo(ctx context.Context, size, pages string) error {
	return h.apply(ctx, size, pages)
}
