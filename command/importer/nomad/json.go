package nomad

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// apiNames has the job file's name for each field of the API whose name is not just that in capitals.
var apiNames = map[string]string{
	"TaskGroups": "group", "Tasks": "task", "Constraints": "constraint", "Affinities": "affinity", "Spreads": "spread",
	"LTarget": "attribute", "RTarget": "value", "Operand": "operator", "SpreadTarget": "target",
	"Networks": "network", "DynamicPorts": "port", "ReservedPorts": "port", "port.Value": "static", "MBits": "mbits",
	"Services": "service", "Checks": "check", "PortLabel": "port",
	"Templates": "template", "EmbeddedTmpl": "data", "DestPath": "destination", "SourcePath": "source", "Envvars": "env",
	"LeftDelim": "left_delimiter", "RightDelim": "right_delimiter", "ErrMissingKey": "error_on_missing_key",
	"Artifacts": "artifact", "GetterSource": "source", "GetterOptions": "options", "GetterMode": "mode", "GetterHeaders": "headers",
	"RelativeDest": "destination", "MemoryMB": "memory", "MemoryMaxMB": "memory_max", "DiskMB": "disk", "SizeMB": "size",
	"Devices": "device", "RestartPolicy": "restart", "ReschedulePolicy": "reschedule", "LogConfig": "logs",
	"MaxFileSizeMB": "max_file_size", "Volumes": "volume", "VolumeMounts": "volume_mount", "Spec": "cron", "Specs": "crons",
	"GRPCUseTLS": "grpc_use_tls", "ParameterizedJob": "parameterized", "CSIPluginConfig": "csi_plugin",
}

// apiLabels has the field that holds the label of each block that has one.
var apiLabels = map[string]string{"job": "id", "group": "name", "task": "name", "port": "label", "device": "name", "volume": "name"}

var (
	// verbatim are the maps whose keys are the user's, or a driver's.
	verbatim = []string{"config", "env", "meta", "options", "headers", "header", "policy"}
	// inNanoseconds are numbers in the API, and durations in a job file.
	inNanoseconds = strings.Fields(`interval timeout delay max_delay grace stagger min_healthy_time healthy_deadline progress_deadline
		kill_timeout shutdown_delay splay vault_grace`)
	// meantAsZero are the fields whose zero is not just the API's way to leave them out.
	meantAsZero = strings.Fields(`group.count restart.attempts reschedule.attempts update.auto_revert periodic.enabled
		scaling.enabled scaling.min periodic.prohibit_overlap`)
	// ofTheServer are what Nomad records of a job, and no part of its specification.
	ofTheServer = strings.Fields(`job.status job.status_description job.stable job.version job.submit_time job.create_index
		job.modify_index job.job_modify_index job.nomad_token_id job.parent_id periodic.spec_type
		scaling.id scaling.target scaling.create_index scaling.modify_index`)
)

// readJSON reads a job as the API gives or takes it, or else a job file in HCL's JSON syntax.
func readJSON(body hcl.Body) (*tree.Node, error) {
	attributes, diagnostics := body.JustAttributes()
	if diagnostics.HasErrors() {
		return nil, invalid("%v", diagnostics[0])
	}

	root := &tree.Node{Line: 1, Shape: tree.Block}
	for name, attribute := range attributes {
		if child := fromJSON(name, attribute.Expr); child != nil {
			root.Children = append(root.Children, child)
		}
	}
	slices.SortFunc(root.Children, func(a, b *tree.Node) int { return strings.Compare(a.Key, b.Key) })

	if root.Has("TaskGroups") {
		root.Key, root = "Job", &tree.Node{Line: 1, Shape: tree.Block, Children: []*tree.Node{root}}
	}
	if root.Has("Job") {
		fromAPI(root, "")
	}
	return root, nil
}

// fromJSON returns nil for null.
func fromJSON(key string, expression hcl.Expression) *tree.Node {
	n := &tree.Node{Key: key, Line: expression.Range().Start.Line}
	if elements, diagnostics := hcl.ExprList(expression); !diagnostics.HasErrors() {
		n.Shape = tree.List
		for _, element := range elements {
			adopt(n, fromJSON("", element))
		}
		return n
	}

	if pairs, diagnostics := hcl.ExprMap(expression); !diagnostics.HasErrors() {
		n.Shape = tree.Block
		for _, pair := range pairs {
			name, _ := pair.Key.Value(nil) // With no context, a string is literal.
			adopt(n, fromJSON(name.AsString(), pair.Value))
		}
		return n
	}

	value, _ := expression.Value(nil)
	if value.IsNull() || !value.IsKnown() {
		return nil
	}
	if value.Type() == cty.Number {
		number, _ := value.AsBigFloat().Float64() // Writing one out at HCL's own precision has no bound.
		n.Value = strconv.FormatFloat(number, 'f', -1, 64)
	} else {
		n.Value = plain(value)
	}
	return n
}

func adopt(parent, child *tree.Node) {
	if child != nil {
		parent.Children = append(parent.Children, child)
	}
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

// fromAPI gives what is in a block or list of that kind the names and the values that a job file has.
func fromAPI(n *tree.Node, kind string) {
	isMap := kind == "volume" && n.Key == kind
	n.Children = slices.DeleteFunc(n.Children, func(child *tree.Node) bool {
		if n.Shape == tree.List || isMap {
			child.Label, child.Key = child.Key, ""
			fromAPI(child, kind)
			return false
		}

		lower := strings.ToLower(wordStart.ReplaceAllString(child.Key, "${1}${3}_${2}${4}"))
		child.Key = cmp.Or(apiNames[kind+"."+child.Key], apiNames[child.Key], lower)
		return !keepFromAPI(child, kind)
	})

	if isMap {
		n.Shape = tree.List
	} else if field := apiLabels[kind]; field != "" && n.Shape == tree.Block {
		n.Label = cmp.Or(n.Text(field), n.Label, n.Text("name"))
	}
}

func keepFromAPI(n *tree.Node, within string) bool {
	field := within + "." + n.Key
	switch {
	case slices.Contains(ofTheServer, field):
		return false
	case n.Shape != tree.Scalar && !slices.Contains(verbatim, n.Key):
		fromAPI(n, n.Key)
		fallthrough
	case n.Shape != tree.Scalar:
		return len(n.Children) > 0
	case n.Value == "" || n.Value == "0" || n.Value == "false":
		return slices.Contains(meantAsZero, field)
	}

	if nanoseconds, err := strconv.ParseInt(n.Value, 10, 64); err == nil && slices.Contains(inNanoseconds, n.Key) {
		n.Value = structs.Duration(time.Duration(nanoseconds)).String()
	}
	return true
}
