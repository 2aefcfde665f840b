package checkup

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// expect compares findings, each written as "TYPE:SUBJECT,SUBJECT".
func expect(t *testing.T, found findings, want string) {
	t.Helper()

	var got []string
	for _, finding := range found.sorted() {
		var names []string
		for _, subject := range finding.Subjects {
			names = append(names, subject.Name)
		}
		got = append(got, finding.Type+":"+strings.Join(names, ","))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("found %q, want %q", got, want)
	}
}

func well(names ...string) (servers []*server) {
	for _, name := range names {
		servers = append(servers, &server{
			Server: &root.Server{ID: name, Name: name},
			vitals: &vitals{DiskFree: 50 * structs.GiB, DiskSize: 100 * structs.GiB, HasKey: true},
		})
	}
	return servers
}

func TestServersAndGroups(t *testing.T) {
	disk := func(free, size structs.Bytes) func([]*server, *group) {
		return func(s []*server, _ *group) { s[1].vitals.DiskFree, s[1].vitals.DiskSize = free, size }
	}

	for _, c := range []struct {
		change    func([]*server, *group)
		want      string
		tolerance int
	}{
		{func([]*server, *group) {}, "", 1},
		{func(s []*server, _ *group) { s[2].vitals = nil }, "no-tolerance:root server-away:c", 0},
		{func(s []*server, _ *group) { s[3].vitals = nil }, "server-away:d", 1},
		{func(s []*server, g *group) { s[1].vitals, s[2].vitals, g.leader = nil, nil, "" }, "no-leader:root server-away:b,c", -1},
		{func(_ []*server, g *group) { g.voters = g.voters[:2] }, "no-tolerance:root", 0},
		{func(s []*server, _ *group) { s[1].lagging = []string{"root"} }, "server-lagging:b", 1},
		{func(s []*server, _ *group) {
			s[1].ahead, s[2].ahead, s[3].ahead = 2*time.Second, -2*time.Second, time.Second
		}, "clock-skew:b,c", 1},
		{func(s []*server, _ *group) { s[1].vitals.HasKey = false }, "secret-key-missing:b", 1},
		{disk(100*structs.MiB, 100*structs.GiB), "server-disk-full:b", 1},
		{disk(9*structs.GiB, 100*structs.GiB), "server-disk-low:b", 1},
		{disk(structs.GiB, 4*structs.GiB), "server-disk-low:b", 1},
		{disk(50*structs.GiB, 1000*structs.GiB), "", 1},
		{disk(0, 0), "", 1},
	} {
		found, servers, g := findings{}, well("a", "b", "c", "d"), group{name: "root", leader: "a", voters: []string{"a", "b", "c"}}
		c.change(servers, &g)
		judgeServers(found, servers)
		if row := judgeGroups(found, []group{g}, servers)[0]; row.Tolerance != c.tolerance {
			t.Errorf("with %q, the group is %+v", c.want, row)
		}
		expect(t, found, c.want)
	}
}

func TestASlowAnswerIsNoSkew(t *testing.T) {
	sent := time.Unix(1000, 0)
	for read, want := range map[int64]float64{1000: 0, 1003: 0, 1009: 5, 999: -1} {
		if got := leastSkew(sent, time.Unix(read, 0), sent.Add(4*time.Second)); got.Seconds() != want {
			t.Errorf("a clock that read %d is off by %v, want %vs", read, got, want)
		}
	}
}

func TestAServerIsHeldToTheFurthestOfEachGroup(t *testing.T) {
	servers := well("a", "b", "c")
	servers[0].vitals.Applied, servers[1].vitals.Applied = progress{"root": 9, "first": 4}, progress{"root": 7, "first": 5, "new": 1}
	servers[2].vitals = nil

	if behind := servers[0].vitals.Applied.short(furthest(servers)); !slices.Equal(behind, []string{"first", "new"}) {
		t.Errorf("it is behind in %v", behind)
	}
}

func TestBackupsAndCertificates(t *testing.T) {
	now := time.Unix(1e9, 0)
	ago := func(hours int) time.Time { return now.Add(-time.Duration(hours) * time.Hour) }

	for _, c := range []struct {
		upkeep Upkeep
		held   bool
		want   string
	}{
		{Upkeep{}, false, "no-backups:cluster"},
		{Upkeep{BackupInterval: time.Hour, LastBackup: ago(2), StartedAt: ago(9)}, false, ""},
		{Upkeep{BackupInterval: time.Hour, LastBackup: ago(3), StartedAt: ago(0)}, false, "backup-old:a"},
		{Upkeep{BackupInterval: time.Hour, LastBackup: ago(3)}, true, ""},
		{Upkeep{BackupInterval: time.Hour, StartedAt: ago(1)}, false, ""},
		{Upkeep{BackupInterval: time.Hour, StartedAt: ago(3)}, false, "backup-old:a"},
		{Upkeep{Certificates: []Certificate{{Expiry: ago(-3), Margin: 2 * time.Hour}}}, false, "no-backups:cluster"},
		{Upkeep{Certificates: []Certificate{{Expiry: ago(-1), Margin: 2 * time.Hour}}}, false, "certificate-expiring:a no-backups:cluster"},
	} {
		found, servers := findings{}, well("a")
		servers[0].vitals.Time, servers[0].vitals.Upkeep = now, c.upkeep
		judgeUpkeep(found, servers, c.held)
		expect(t, found, c.want)
	}
}

func TestPower(t *testing.T) {
	found, now := findings{}, time.Now()
	judgePower(found, []structs.PowerStatus{
		{PowerDomain: structs.PowerDomain{Path: "east"}, Capped: 2},
		{PowerDomain: structs.PowerDomain{Path: "east/a", Limit: 1}, Capped: 1},
		{PowerDomain: structs.PowerDomain{Path: "east/b", Limit: 1}, Capped: 1, OverSince: now},
		{PowerDomain: structs.PowerDomain{Path: "east/c", Limit: 1}},
	}, now)
	expect(t, found, "power-over-limit:east/b power-capped:east/a")
}

func TestAFindingCountsAllAndNamesFew(t *testing.T) {
	found := findings{}
	for i := range 5000 {
		found.add(machinesDown, fmt.Sprint(i), "")
	}
	if finding := found.sorted()[0]; finding.Count != 5000 || len(finding.Subjects) != maxSubjects {
		t.Errorf("it counts %d and names %d", finding.Count, len(finding.Subjects))
	}
}

func TestTheRunbookHasEachFindingAndAlert(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile("../../website/" + path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	runbook, alerts := read("docs/runbook.md"), read("examples/monitoring/alerts.yml")

	for _, k := range Kinds {
		if !strings.Contains(runbook, fmt.Sprintf("\n### %s\n\n*%s", k.Type, k.Severity)) {
			t.Errorf("the runbook has no section for %s, a %s", k.Type, k.Severity)
		}
	}

	rules := regexp.MustCompile(`(?s)alert: (\w+).*?runbook: "docs/runbook.md#(.*?)"`).FindAllStringSubmatch(alerts, -1)
	if len(rules) == 0 || len(rules) != strings.Count(alerts, "- alert:") {
		t.Fatalf("only %d alerts link to the runbook", len(rules))
	}
	for _, rule := range rules {
		section := runbook
		if rule[2] != "{{ $labels.type }}" {
			_, section, _ = strings.Cut(runbook, "\n### "+rule[2]+"\n")
			section, _, _ = strings.Cut(section, "\n#")
		}
		if !strings.Contains(section, "`"+rule[1]+"`") {
			t.Errorf("the runbook's section %s does not name %s", rule[2], rule[1])
		}
	}
}
