package render

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/twine/twine/structs"
)

// The bounds on one rendering.
const (
	MaxBytes = 1 << 20
	MaxTime  = 2 * time.Second
	// maxWorkBytes bounds the results of all its functions together.
	maxWorkBytes = 16 * MaxBytes
)

const stepFunction = "_step"

var (
	errTooLarge = fmt.Errorf("it makes more than %s of text", structs.Bytes(MaxBytes))
	errTooSlow  = fmt.Errorf("it takes more than %s to render", MaxTime)
)

// Task is one of the tasks of a job that a template reads.
type Task struct {
	structs.Endpoint

	Healthy bool `json:"healthy"`
}

// HostPort fails for a port that the task lacks, unless it has none because it waits for a machine.
func (t Task) HostPort(port string) (string, error) {
	if _, has := t.Ports[port]; !has && len(t.Ports) > 0 {
		return "", fmt.Errorf("task %d has no port %q", t.Index, port)
	}
	return t.Endpoint.HostPort(port), nil
}

// API is how a task with an API identity reaches the servers.
type API struct {
	// Addresses are https://HOST:PORT, and CA is in PEM.
	Addresses []string
	CA, Token string
}

// Inputs is all that a template may read.
type Inputs struct {
	Secrets map[string][]byte
	Jobs    map[structs.JobID][]Task
	Env     map[string]string
	Ports   map[string]int
	API     API
}

type rendering struct {
	Inputs

	ctx         context.Context
	entitlement string
	output      bytes.Buffer
	workBytes   int
}

// Render returns the file's content. No error quotes a secret. It is for one goroutine at a time.
func (t *Template) Render(ctx context.Context, inputs Inputs) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxTime)
	defer cancel()

	r := &rendering{Inputs: inputs, ctx: ctx, entitlement: t.entitlement}
	err := t.parsed.Funcs(r.functions()).Execute(r, nil)
	for _, bound := range []error{errTooLarge, errTooSlow} {
		if errors.Is(err, bound) {
			return nil, fmt.Errorf("template: %s: %w", t.parsed.Name(), bound)
		}
	}

	// The language's errors quote values, in forms that no mask knows. Up to the expression they quote only the template.
	if err != nil && (len(t.Secrets) > 0 || t.API) {
		where, _, _ := strings.Cut(err.Error(), ">: ")
		return nil, errors.New(where + ">: it fails; the cause is left out, since that may quote a secret")
	}
	return r.output.Bytes(), err
}

func (r *rendering) Write(text []byte) (int, error) {
	if r.output.Len()+len(text) > MaxBytes {
		return 0, errTooLarge
	}
	return r.output.Write(text)
}

func (r *rendering) functions() template.FuncMap {
	return template.FuncMap{
		stepFunction: func() (string, error) { return r.spend("") },

		"secret":  func(name string) string { return string(r.Secrets[name]) },
		"env":     r.env,
		"port":    func(name string) int { return r.Ports[name] },
		"api":     func() API { return r.API },
		"tasks":   r.tasks,
		"service": r.service,

		"toJSON":       r.toJSON,
		"fromJSON":     r.fromJSON,
		"base64Encode": r.text(func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }),
		"base64Decode": r.base64Decode,
		"trimSpace":    r.text(strings.TrimSpace),
		"toUpper":      r.text(strings.ToUpper),
		"toLower":      r.text(strings.ToLower),
		"add":          add,

		// The language's own are replaced, since each can double a text.
		"print":    r.values(fmt.Sprint),
		"println":  r.values(fmt.Sprintln),
		"printf":   r.printf,
		"html":     r.values(template.HTMLEscaper),
		"js":       r.values(template.JSEscaper),
		"urlquery": r.values(func(values ...any) string { return url.QueryEscape(fmt.Sprint(values...)) }),
	}
}

// spend passes on a function's result, unless the rendering is past its bounds.
func (r *rendering) spend(result string) (string, error) {
	if r.workBytes += len(result); len(result) > MaxBytes || r.workBytes > maxWorkBytes {
		return "", errTooLarge
	}
	if r.ctx.Err() != nil {
		return "", errTooSlow
	}
	return result, nil
}

func (r *rendering) text(change func(string) string) func(string) (string, error) {
	return func(text string) (string, error) { return r.spend(change(text)) }
}

// values pays for each argument before any is joined to the others.
func (r *rendering) values(join func(...any) string) func(...any) (string, error) {
	return func(values ...any) (string, error) {
		for _, value := range values {
			if _, err := r.spend(fmt.Sprint(value)); err != nil {
				return "", err
			}
		}
		return r.spend(join(values...))
	}
}

// costlyVerb matches a width of over 999 or from an argument, and the index by which an argument is used again.
var costlyVerb = regexp.MustCompile(`%[^A-Za-z%]*(\d{4}|[*\[])`)

var widthVerb = regexp.MustCompile(`%[^A-Za-z%]*\d`)

func isCompound(value any) bool {
	return slices.Contains([]reflect.Kind{reflect.Slice, reflect.Map, reflect.Struct}, reflect.ValueOf(value).Kind())
}

func (r *rendering) printf(format string, values ...any) (string, error) {
	if costlyVerb.MatchString(strings.ReplaceAll(format, "%%", "")) {
		return "", errors.New(`a verb takes no "*" or "[N]", and a width of 999 at most`)
	}
	if widthVerb.MatchString(format) && slices.ContainsFunc(values, isCompound) {
		return "", errors.New("a width is for one text or number, and not for a list or a record")
	}
	return r.values(func(values ...any) string { return fmt.Sprintf(format, values...) })(values...)
}

// add takes text too, since variables and JSON give nothing else.
func add(a, b any) (sum int, err error) {
	for _, value := range []any{a, b} {
		number, err := 0, errors.ErrUnsupported
		if !isCompound(value) {
			number, err = strconv.Atoi(fmt.Sprint(value))
		}
		if err != nil {
			return 0, errors.New("it takes whole numbers")
		}
		sum += number
	}
	return sum, nil
}

func (r *rendering) env(name string) (string, error) {
	value, set := r.Env[name]
	if !set {
		return "", errors.New("the task has no variable " + strconv.Quote(name))
	}
	return value, nil
}

func (r *rendering) tasks(name string) ([]Task, error) {
	id, err := structs.ParseJobID(name, r.entitlement)
	return r.Jobs[id], err
}

func (r *rendering) service(name string) (healthy []Task, err error) {
	all, err := r.tasks(name)
	for _, task := range all {
		if task.Healthy {
			healthy = append(healthy, task)
		}
	}
	if r.workBytes += len(all); err == nil {
		_, err = r.spend("")
	}
	return healthy, err
}

func (r *rendering) toJSON(value any) (string, error) {
	encoded, err := json.Marshal(value)
	text, bound := r.spend(string(encoded))
	return text, cmp.Or(err, bound)
}

func (r *rendering) fromJSON(text string) (value any, err error) {
	if _, err := r.spend(text); err != nil {
		return nil, err
	}

	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil, errors.New("the text is not JSON") // The decoder's error quotes some of it.
	}
	return value, nil
}

func (r *rendering) base64Decode(text string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", err
	}
	return r.spend(string(decoded))
}
