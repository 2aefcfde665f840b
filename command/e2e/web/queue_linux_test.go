package web

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

func TestItemsAreSubmittedFollowedAndCancelled(t *testing.T) {
	c := harness.Start(t, 1, 0)
	c.AddAgent("-memory", "4GiB")
	c.AwaitWhole()
	c.Twine("queue", "create", "q", "-policy", "fair", "-max-workers", "1")
	b := newBrowser(t, c)
	b.signIn("queues")
	b.press("main", "default/q")
	b.sees("main", "No items")

	b.press(".heading", "Submit")
	b.fill("[name=items]", "echo hello")
	b.press("dialog", "Submit")
	b.sees("dialog", "This is not JSON")
	b.fill("[name=items]", `["sh", "-c", "echo '<b>bold</b>' $((6*7)); exec sleep 1000"]`)
	b.fill("[name=deadline]", "1h")
	b.press("dialog", "Submit")
	b.sees("main", "Dominant share", "25%", "Batches that have not ended", "running")
	b.inspect("queue")

	b.open("queues/default/q/1")
	b.sees("pre", "<b>bold</b> 42")
	b.inspect("queue-item")
	b.confirm(".heading", "End", "End item 1?")
	b.sees("main", "cancelled by admin")
}
