package view

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// giveUnits rewrites the fields that JSON has as bare bytes or watts in the way a file has them. It walks the spec by flatten's paths.
func giveUnits(path string, value reflect.Value, fields map[string]string) {
	switch value.Kind() {
	case reflect.Pointer:
		giveUnits(path, value.Elem(), fields)
	case reflect.Struct:
		for field, member := range value.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && name == "" {
				giveUnits(path, member, fields)
			} else if field.IsExported() {
				giveUnits(strings.TrimPrefix(path+"."+cmp.Or(name, field.Name), "."), member, fields)
			}
		}
	case reflect.Slice:
		for i := range value.Len() {
			giveUnits(fmt.Sprintf("%s[%d]", path, i), value.Index(i), fields)
		}
	case reflect.Map:
		for key, member := range value.Seq2() {
			giveUnits(fmt.Sprintf("%s.%v", path, key), member, fields)
		}
	case reflect.Invalid:
	default:
		if text := withUnit(value.Interface()); text != "" && fields[path] != "" {
			fields[path] = strconv.Quote(text)
		}
	}
}

// withUnit returns "" for a value that has no unit, and for a size that its usual text would round: that could hide a change.
func withUnit(value any) string {
	switch amount := value.(type) {
	case structs.Bytes:
		if parsed, err := structs.ParseBytes(amount.String()); err == nil && parsed == amount {
			return amount.String()
		}
	case structs.Watts:
		return amount.String()
	}
	return ""
}
