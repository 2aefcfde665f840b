package profile

import (
	"context"
	"strings"

	"github.com/twine/twine/structs"
)

// transparentHugepages has one key.
type transparentHugepages struct{ *machine }

const thpFile = "sys/kernel/mm/transparent_hugepage/enabled"

func (transparentHugepages) traits() traits { return traits{name: structs.SettingTHP} }

func (t transparentHugepages) can(_ context.Context, abilities *abilities) {
	abilities.note(structs.SettingTHP, t.writable(thpFile, "the kernel has no transparent hugepages"))
}

func (transparentHugepages) want(settings *structs.HostSettings) ([]entry, error) {
	return only(settings.TransparentHugepages), nil
}

// read finds the mode in "always [madvise] never". A plain file has just the word that was written.
func (t transparentHugepages) read(context.Context, string) (string, error) {
	text, err := t.readFile(thpFile)
	if _, rest, found := strings.Cut(text, "["); found {
		text, _, _ = strings.Cut(rest, "]")
	}
	return text, err
}

func (t transparentHugepages) apply(_ context.Context, _, mode string) error {
	return t.writeFile(thpFile, mode)
}

func (t transparentHugepages) undo(ctx context.Context, key, mode string) error {
	return t.apply(ctx, key, mode)
}
