package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// A task's log is a directory of segments, "NUMBER.v1", numbered without gaps.
// Only the newest grows, and only the oldest is deleted. None is ever renamed,
// so a position means the same to every process for as long as it exists.
const segmentSuffix = ".v1"

var errNewerFormat = errors.New("a newer release of Twine wrote this log; upgrade this machine")

type segment struct {
	number uint64
	size   int64
}

// position is a place between two records.
type position struct {
	segment uint64
	offset  int64
}

// FileName returns a name for the task that no other task has, and that is one
// element of a path whatever the task is called: "ENTITLEMENT.JOB.INDEX".
func FileName(task structs.TaskID) string {
	escape := func(name string) string { return strings.ReplaceAll(url.QueryEscape(name), ".", "%2E") }
	return fmt.Sprintf("%s.%s.%d", escape(task.Entitlement), escape(task.Job), task.Index)
}

func segmentPath(dir string, number uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%08d%s", number, segmentSuffix))
}

// listSegments returns a log's segments, oldest first. A missing log has none.
func listSegments(dir string) ([]segment, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	var segments []segment
	for _, entry := range entries {
		digits, version, _ := strings.Cut(entry.Name(), ".v")
		number, numberErr := strconv.ParseUint(digits, 10, 64)
		if _, err := strconv.Atoi(version); err != nil || numberErr != nil {
			continue
		}
		if !strings.HasSuffix(entry.Name(), segmentSuffix) {
			return nil, errNewerFormat
		}

		// A segment that has just been rotated away has no size.
		if info, err := entry.Info(); err == nil {
			segments = append(segments, segment{number: number, size: info.Size()})
		}
	}

	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.number, b.number) })
	return segments, nil
}

func totalSize(segments []segment) (total int64) {
	for _, segment := range segments {
		total += segment.size
	}
	return total
}
