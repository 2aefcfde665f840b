package peer

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/twine/twine/structs"
)

func carry(t *testing.T, sent, received any) {
	t.Helper()

	frame, err := encodeFrame(sent, MaxMachineFrameBytes)
	if err == nil {
		frame, err = readFrame(bytes.NewReader(frame), MaxMachineFrameBytes)
	}
	if err == nil {
		err = decodeFrame(frame, MaxMachineFrameBytes, received)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestMessagesArriveAsSent(t *testing.T) {
	var received AgentMessage
	for _, sent := range []AgentMessage{
		{Hello: &Hello{Machine: "m", Facts: structs.Facts{Labels: map[string]string{"disk": "ssd"}}}},
		{Heartbeat: &Heartbeat{}},
		{Reports: &Reports{Reports: []Report{{StartedAt: time.Unix(1e9, 5).UTC(), Exit: &structs.Exit{}}}}},
		{},
	} {
		if carry(t, sent, &received); !reflect.DeepEqual(received, sent) {
			t.Errorf("sent %+v, received %+v", sent, received)
		}
	}

	var call LogsCall
	if carry(t, LogsCall{Tail: new(0)}, &call); call.Tail == nil {
		t.Error("a tail of no lines became one of all lines")
	}
}

func TestUnknownFieldsOfEveryKindAreSkipped(t *testing.T) {
	wide := map[int]bool{}
	for i := range 70_000 {
		wide[i] = true
	}

	future := []any{
		nil, true, 1, -1, -100, -1000, -100_000, math.MinInt64, float32(1), 1.5,
		uint8(200), uint16(60_000), uint32(1 << 30), uint64(1 << 60), wide,
		time.Unix(1, 0), time.Unix(1, 1), time.Unix(1<<40, 1),
	}
	for _, size := range []int{3, 40, 300, 70_000} {
		future = append(future, strings.Repeat("x", size), make([]byte, size), make([]bool, size))
	}

	var received Goodbye
	if carry(t, map[string]any{"future": future, "machine": "m"}, &received); received.Machine != "m" {
		t.Errorf("received %+v", received)
	}
}

func TestBadFramesAreRefusedCheaply(t *testing.T) {
	reports := []byte("\x81\xa7reports")

	for name, test := range map[string]struct {
		body []byte
		want structs.Code
	}{
		"empty":        {nil, structs.CodeInvalid},
		"lying string": {[]byte("\xdb\xff\xff\xff\xff"), structs.CodeInvalid},
		"lying map":    {[]byte("\xdf\xff\xff\xff\xff"), structs.CodeInvalid},
		"lying list":   {append(reports, "\xdc\xff\xff"...), structs.CodeInvalid},
		"cut length":   {[]byte("\xc6\x00"), structs.CodeInvalid},
		"two values":   {[]byte("\x80\x80"), structs.CodeInvalid},
		"wrong type":   {[]byte("\xa2no"), structs.CodeInvalid},
		"deep":         {bytes.Repeat([]byte{0x91}, 1<<20), structs.CodeTooLarge},
		"tiny elements": {
			slices.Concat(reports, []byte("\xdd\x00\x20\x00\x00"), bytes.Repeat([]byte{0x80}, 2<<20)),
			structs.CodeTooLarge,
		},
	} {
		var err error
		spent := allocated(func() { err = decodeFrame(test.body, MaxMachineFrameBytes, new(Reports)) })

		if structs.CodeOf(err) != test.want || spent > 1<<20 {
			t.Errorf("%s: got %v after allocating %d bytes", name, err, spent)
		}
	}
}

func TestAHeaderIsNotTakenAtItsWord(t *testing.T) {
	_, err := readFrame(strings.NewReader("\xff\xff\xff\xff"), MaxServerFrameBytes)
	if structs.CodeOf(err) != structs.CodeTooLarge {
		t.Errorf("a frame past the limit gave %v", err)
	}

	spent := allocated(func() { _, err = readFrame(strings.NewReader("\x01\xff\xff\xffab"), MaxServerFrameBytes) })
	if !errors.Is(err, io.ErrUnexpectedEOF) || spent > 1<<20 {
		t.Errorf("a frame that stops short gave %v after allocating %d bytes", err, spent)
	}
}

func TestRandomBytesAreDecodedOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		err := decodeFrame(rapid.SliceOf(rapid.Byte()).Draw(t, "body"), MaxJoinFrameBytes, new(JoinRequest))
		if structs.CodeOf(err) == structs.CodeInternal {
			t.Fatal(err)
		}
	})
}

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestFramesAreAppendedWholeOrNotAtAll(t *testing.T) {
	var frames []byte
	sizes := []int{0, 1, usualFrameBytes, 5 * usualFrameBytes, 3}
	for _, size := range sizes {
		frames, _ = appendFrame(frames, strings.Repeat("x", size), MaxMachineFrameBytes)
		frames, _ = appendFrame(frames, "too large", 1)
	}

	reader := bytes.NewReader(frames)
	for _, size := range sizes {
		var got string
		body, err := readFrame(reader, MaxMachineFrameBytes)
		if err = errors.Join(err, decodeFrame(body, MaxMachineFrameBytes, &got)); err != nil || got != strings.Repeat("x", size) {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}
