package nomad

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

func (s service) translateCheck(block *tree.Node) {
	t, kind := s.task, block.Fixed("type")
	check := draft.Check{Interval: block.Text("interval"), Timeout: block.Text("timeout"), Failures: block.Text("failures_before_critical")}
	block.Drop("name")

	port := s.port
	if block.Has("port") {
		port = t.portOf(block)
	}

	switch named := block.Fixed("task"); {
	case kind == "script" && (named == t.members[0].name() || named == "" && t.isMain()):
		check.Command = s.checkCommand(block)
	case kind == "script" || port == nil:
		block.Skip()
		t.out.Note(block.Line, "the check is left out, since one needs a port of the job, or a command in its main process: add a check block")
		return
	default:
		check.Port = port.out.Name
		t.translateRequest(&check, kind, block)
	}

	restartAfter(&check, block.Get("check_restart"), s.block.Get("check_restart"))
	t.out.Checks = append(t.out.Checks, check)
}

func (t *task) translateRequest(check *draft.Check, kind string, block *tree.Node) {
	switch kind {
	case "http":
		check.TLS, check.Path = block.Fixed("protocol") == "https", t.static(block.Line, cmp.Or(block.Text("path"), "/"))
		if draft.IsPlain(check.Path) {
			check.Path, _, _ = strings.Cut(check.Path, "#") // No client sends a fragment.
			check.Path = "/" + strings.TrimPrefix(check.Path, "/")
		}
	case "grpc":
		check.GRPC, check.GRPCService, check.TLS = true, t.static(block.Line, block.Text("grpc_service")), block.Flag("grpc_use_tls")
	case "tcp":
		block.Drop("path")
		return
	default:
		t.out.Note(block.Line, "a check of the type %q now only connects: for more, give it a path or a command", kind)
		return
	}

	name := block.Text("tls_server_name")
	if header := block.Peek("header"); len(header.Children) == 1 && header.Has("Host") {
		name = cmp.Or(append(block.Get("header").Texts("Host"), name)...)
	}
	if check.ServerName = t.static(block.Line, name); !block.Flag("tls_skip_verify") && check.TLS {
		t.out.Note(block.Line, "the check no longer verifies the certificate: watch its expiry some other way")
	}
}

func (s service) checkCommand(block *tree.Node) []string {
	var words []string
	for _, word := range append(block.Texts("command"), block.Spliced("args")...) {
		words = append(words, s.task.expand(block.Line, word))
	}
	return draft.Command(s.task.withInterpreter(words))
}

// restartAfter turns a number of failed tries into the time that they take.
func restartAfter(check *draft.Check, blocks ...*tree.Node) {
	limit, _ := strconv.Atoi(cmp.Or(blocks[0].Fixed("limit"), blocks[1].Fixed("limit")))
	grace := firstOf("grace", blocks...)
	if limit <= 0 {
		return
	}

	interval, err := time.ParseDuration(draft.Settle(check.Interval))
	if err != nil {
		interval = time.Duration(structs.DefaultCheckInterval)
	}
	check.Failures = cmp.Or(check.Failures, "1")
	check.RestartAfter, check.StartGrace = structs.Duration(max(time.Duration(limit-1)*interval, time.Second)).String(), grace
}
