package sensors

import (
	"os"
	"path/filepath"
	"time"

	"github.com/twine/twine/structs"
)

// links turns the byte counters of network interfaces into a load.
type links struct {
	root string

	at    time.Time
	bytes map[string]int64
}

// read returns the load of the busiest direction of any physical link whose speed is known.
func (l *links) read(now time.Time) (busiest int) {
	before, passed := l.bytes, now.Sub(l.at).Microseconds()
	l.at, l.bytes = now, map[string]int64{}

	for _, dir := range entries(filepath.Join(l.root, "sys/class/net"), "") {
		if _, err := os.Stat(filepath.Join(dir, "device")); err != nil {
			continue
		}
		// A megabit a second is a bit a microsecond. A link that is down has an error, or -1.
		speed, err := ReadNumber(dir, "speed")
		if err != nil || speed <= 0 {
			continue
		}

		for _, file := range []string{"statistics/rx_bytes", "statistics/tx_bytes"} {
			count, err := ReadNumber(dir, file)
			if err != nil {
				continue
			}

			path := filepath.Join(dir, file)
			if earlier, counted := before[path]; counted && passed > 0 {
				load := float64(count-earlier) * 8 * structs.FullLoad / (float64(speed) * float64(passed))
				busiest = max(busiest, int(min(load, structs.FullLoad)))
			}
			l.bytes[path] = count
		}
	}
	return busiest
}
