package frontend

import (
	"testing"

	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func TestAJobIsKnownAsTheControllerOfAnotherThatHasTasks(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a")
	boss, db := pooltest.Service("default/boss", 1, 1), pooltest.Service("default/db", 1, 1)
	db.TaskControl = &structs.TaskControl{Job: "boss", Port: "http"}
	w.Run(boss)
	w.Run(db)

	member := w.Shard.State().Entitlement("default")
	if got := controlledBy(member, "boss"); got == nil || got.Name != "db" || controlledBy(member, "db") != nil {
		t.Errorf("boss controls %v, and db %v", got, controlledBy(member, "db"))
	}
}
