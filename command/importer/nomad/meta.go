package nomad

import (
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

const maxMetaKey = 200

var metaKeyPattern = regexp.MustCompile(`^[\w.-]+$`)

// exportMeta sets the variables that Nomad makes of meta blocks. The other processes get the job's and the group's from the main one.
func (t *task) exportMeta() {
	owners := t.owners()
	if !t.isMain() {
		owners = owners[:1]
	}

	for _, owner := range slices.Backward(owners) {
		for _, block := range owner.All("meta") {
			for _, pair := range block.Children {
				known := draft.IsPlain(draft.Settle(pair.Value)) && !strings.Contains(pair.Value, "${")
				plainKey := len(pair.Key) <= maxMetaKey && metaKeyPattern.MatchString(pair.Key)
				if pair.Shape == tree.Scalar && known && plainKey && t.file.Afford(len(pair.Value)) {
					t.setEnv(pair.Line, "NOMAD_META_"+strings.ReplaceAll(pair.Key, "-", "_"), block.Text(pair.Key))
				}
			}
		}
	}
}

// meta returns the value that the task, its group or its job gives a key.
func (t *task) meta(line int, key string) (string, bool) {
	for _, owner := range t.owners() {
		for _, block := range owner.All("meta") {
			for _, pair := range block.Children {
				if strings.EqualFold(variableName(pair.Key), variableName(key)) {
					return t.fill(line, block.Text(pair.Key)), true
				}
			}
		}
	}
	return "", false
}
