package command

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/twine/twine/structs"
)

// readItems checks all of the input before any of it is sent.
func readItems(input io.Reader, template structs.ItemSpec, each bool) (items []structs.ItemSpec, _ error) {
	if given := len(template.Command) > 0; each && !given {
		return nil, usageErrorf("-each needs a COMMAND, such as: -each -- gzip")
	} else if err := template.Validate(); given && err != nil {
		return nil, usageErrorf("%w", err)
	} else if given && !each {
		return []structs.ItemSpec{template}, nil
	}

	lines, number := bufio.NewScanner(transform.NewReader(input, unicode.BOMOverride(transform.Nop))), 1
	for lines.Buffer(nil, 8*structs.MaxItemBytes); lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		item, err := parseItem(lines.Bytes(), template, each)
		if err != nil {
			return nil, fmt.Errorf("line %d of the input: %w; nothing was submitted", number, err)
		}
		if items = append(items, item); len(items) > structs.MaxQueueItems {
			return nil, fmt.Errorf("the input has over %d items; nothing was submitted", structs.MaxQueueItems)
		}
	}

	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d of the input: %w; nothing was submitted", number, err)
	} else if len(items) == 0 {
		return nil, errors.New("the input has no item")
	}
	return items, nil
}

func parseItem(line []byte, item structs.ItemSpec, each bool) (_ structs.ItemSpec, err error) {
	switch trimmed := bytes.TrimSpace(line); {
	case !utf8.Valid(line):
		err = errors.New("it is not UTF-8")
	case each:
		item.Command = append(slices.Clip(item.Command), string(line))
	case !json.Valid(trimmed) || trimmed[0] != '[' && trimmed[0] != '{':
		err = errors.New(`it is not one JSON array or object, such as ["gzip", "a file"]; an item runs with no shell`)
	case trimmed[0] == '[':
		item.Command = nil
		err = json.Unmarshal(line, &item.Command)
	default:
		// The decoder writes into what the template shares with every item.
		if item.Command, item.Env = nil, maps.Clone(item.Env); item.Priority != nil {
			item.Priority = new(*item.Priority)
		}
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&item)
	}

	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return item, fmt.Errorf(`%s cannot have a %s there; an item is like {"command": ["gzip", "a file"], "retries": 2}`,
			cmp.Or(wrong.Field, "command"), wrong.Value)
	} else if err != nil {
		return item, err
	}
	return item, item.Validate()
}
