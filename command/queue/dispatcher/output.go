package dispatcher

import (
	"context"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

const (
	// outputPart is the part of the volume, as one in so many, that output may fill. The file takes up to twice what it holds.
	outputPart = 4
	// maxPendingOutput is how much may wait for a commit before workers have to.
	maxPendingOutput = 8 << 20
	// pieceBytes is about the most output in one answer, and pieceChunks the most changes between its two streams.
	pieceBytes, pieceChunks = 1 << 20, 10_000
	// chunkCost is what a chunk takes of the file beside its data.
	chunkCost = 48
)

// keepOutput takes a chunk of a running item. One that it has already is a repeat, and what finds no room is cut.
func (d *dispatcher) keepOutput(it *item, chunk *wire.Output) {
	size, room := structs.Bytes(len(chunk.Data)), d.spec.Disk/outputPart
	wanted := structs.Bytes(chunk.Offset) == it.Output && it.OutputCut == 0 && it.Output+size <= d.spec.MaxOutput
	for ; wanted && d.outputBytes+size+chunkCost > room && d.bare < len(d.ended); d.bare++ {
		d.cutOutput(d.ended[d.bare])
	}

	if pending := d.journal.change(); wanted && d.outputBytes+size+chunkCost <= room {
		pending.output, pending.outputBytes = append(pending.output, outputChange{it.attempt(), chunk}), pending.outputBytes+int(size)
		it.Output, it.Chunks, d.outputBytes = it.Output+size, it.Chunks+1, d.outputBytes+size+chunkCost
	} else {
		it.OutputCut = max(it.OutputCut, structs.Bytes(chunk.Offset)+size-it.Output)
	}
	d.touch(it)
}

func (d *dispatcher) dropOutput(it *item) {
	if it.Output > 0 {
		pending := d.journal.change()
		pending.output = append(pending.output, outputChange{attempt: it.attempt()})
	}
	d.outputBytes -= it.outputCost()
	it.Output, it.OutputCut, it.Chunks = 0, 0, 0
}

// cutOutput takes all the output of an item that has ended. Its result stays.
func (d *dispatcher) cutOutput(it *item) {
	if cut := it.OutputCut + it.Output; it.Output > 0 {
		d.dropOutput(it)
		it.OutputCut = cut
		d.touch(it)
	}
}

func (r *record) outputCost() structs.Bytes { return r.Output + structs.Bytes(r.Chunks*chunkCost) }

func (d *dispatcher) readOutput(ctx context.Context, call *structs.QueueCall) (piece structs.ItemOutput, err error) {
	from := *call.Output
	piece.Item, err = d.awaitItem(ctx, *call.Item, call.Wait, func(it *item) bool {
		return it.State.Ended() || it.Attempts != from.Attempt || int(it.Output) > from.Offset
	})
	if err != nil {
		return piece, err
	}

	attempt, kept := wire.Attempt{Item: piece.Item.ID, Number: piece.Item.Attempts}, int(piece.Item.Output)
	if from.Attempt != attempt.Number {
		from.Offset = 0
	}
	from.Offset = min(from.Offset, kept)

	piece.Next.Attempt = attempt.Number
	piece.Chunks, piece.Next.Offset, err = d.store.readOutput(attempt, from.Offset, min(kept, from.Offset+pieceBytes))
	if len(piece.Chunks) == 0 {
		piece.Next.Offset = kept // No chunk begins there.
	}
	piece.Done = piece.Item.State.Ended() && piece.Next.Offset >= kept
	return piece, err
}
