package frontend

import (
	"context"

	"github.com/twine/twine/structs"
)

const mergedBatchLines = 256

// mergePast emits, in order of time, the lines of channels that are each in that order.
// It holds one batch of each, and returns when all are closed.
func mergePast(ctx context.Context, pasts []<-chan []structs.LogLine, emit func([]structs.LogLine) error) error {
	heads := make([][]structs.LogLine, len(pasts))
	var merged []structs.LogLine

	for {
		oldest := -1
		for i := range pasts {
			for pasts[i] != nil && len(heads[i]) == 0 {
				batch, open := <-pasts[i]
				if heads[i] = batch; !open {
					pasts[i] = nil
				}
			}
			if len(heads[i]) > 0 && (oldest < 0 || heads[i][0].Time.Before(heads[oldest][0].Time)) {
				oldest = i
			}
		}

		if oldest >= 0 {
			merged, heads[oldest] = append(merged, heads[oldest][0]), heads[oldest][1:]
		}
		if len(merged) == mergedBatchLines || (oldest < 0 && len(merged) > 0) {
			if err := emit(merged); err != nil {
				return err
			}
			merged = nil
		}
		if oldest < 0 {
			return ctx.Err()
		}
	}
}
