package simtest

import (
	"hash/maphash"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
)

// watchStates checks that nothing changes a state once a store has published it. It
// takes a digest of each as it appears, and again when the run is over.
func watchStates(v invariant) {
	first := newDigester()
	digests := map[*entry]uint64{}
	v.on.committed.add(func(committed *entry) { digests[committed] = first.of(reflect.ValueOf(committed.state)) })

	v.on.finished.add(func(struct{}) {
		second := newDigester()
		for _, g := range v.groups() {
			for _, committed := range g.entries {
				if second.of(reflect.ValueOf(committed.state)) != digests[committed] {
					v.fail("the state after entry %d of %s was changed later", committed.Index, g.name)
				}
			}
		}
	})
}

// digester digests all that a value reaches, unexported and derived fields included. It
// remembers what each pointer led to, so a state costs only what it does not share.
type digester struct{ seen map[unsafe.Pointer]uint64 }

func newDigester() digester { return digester{seen: map[unsafe.Pointer]uint64{}} }

var (
	digestSeed = maphash.MakeSeed()
	// The time package fills in a zone when it is first used.
	zoneType = reflect.TypeFor[*time.Location]()
)

func mix(sum, next uint64) uint64 { return (sum^sum>>29)*0x9e3779b97f4a7c15 + next + 1 }

func (d digester) of(value reflect.Value) (sum uint64) {
	switch kind := value.Kind(); {
	case kind == reflect.Pointer:
		return d.behind(value)
	case kind == reflect.Struct:
		for i := range value.NumField() {
			sum = mix(sum, d.of(value.Field(i)))
		}
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		return maphash.Bytes(digestSeed, value.Bytes())
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range value.Len() {
			sum = mix(sum, d.of(value.Index(i)))
		}
	case kind == reflect.Map:
		for key, element := range value.Seq2() {
			sum += mix(d.of(key), d.of(element))
		}
	case kind == reflect.String:
		return maphash.String(digestSeed, value.String())
	case kind == reflect.Bool:
		return maphash.Comparable(digestSeed, value.Bool())
	case value.CanInt():
		return uint64(value.Int())
	case value.CanFloat():
		return math.Float64bits(value.Float())
	case value.CanUint():
		return value.Uint()
	case value.Type() == reflect.TypeFor[fsm.Loader[shard.State]]():
		// It cannot be looked into, and the chunk that it was read from lies beside it.
	case !value.IsZero():
		panic("a state holds a " + value.Type().String() + ", which has no digest yet")
	}
	return sum
}

func (d digester) behind(pointer reflect.Value) uint64 {
	if pointer.IsNil() || pointer.Type() == zoneType {
		return 0
	}

	sum, known := d.seen[pointer.UnsafePointer()]
	if !known {
		sum = d.of(pointer.Elem())
		d.seen[pointer.UnsafePointer()] = sum
	}
	return sum
}
