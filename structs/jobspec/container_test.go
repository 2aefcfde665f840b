package jobspec

import "testing"

func TestMistakesWithContainersAreNamed(t *testing.T) {
	boxed := func(fields string) string { return "job \"a\" {\nimage = \"nginx\"\n" + fields + "\n}" }
	within := func(fields string) string { return boxed("container {\n" + fields + "\n}") }

	for source, want := range map[string]string{
		`job "a" { image = "https://hub.example.com/web" }`: "leave out the scheme",
		`job "a" { image = "Team/Web" }`:                    "only the host and the tag may have capitals",
		`job "a" { image = "web@sha256:abc" }`:              "not the name of an image",
		`job "a" { image = "web.tar" }`:                     `"docker-archive:/srv/web.tar"`,
		`job "a" { image = "oci:/srv/../etc" }`:             "whole path",
		`job "a" { image = "oci:web" }`:                     "whole path",
		`job "a" { imge = "nginx" }`:                        `did you mean "image"?`,

		inJob(`args = ["x"]`):                   "args needs an image",
		inJob(`port "p" { to = 80 }`):           "to needs an image",
		inJob(`container { read_only = true }`): "container needs an image",
		inJob(`sidecar "s" { image = "x" }`):    "needs the job to have an image too",

		boxed(`port "p" { to = 70000 }`):           "ports[0].to",
		boxed(`args = ["${port.http}"]`):           "does not declare",
		boxed(`args = []`):                         "give the entrypoint alone as command",
		boxed(`entrypoint = ["x"]`):                "use command",
		within(`cap_add = ["KILL"]`):               "use capabilities",
		within(`devices = ["/dev/a:/dev/a"]`):      "give one path",
		boxed(`init "step" {}`):                    "init[0].command is missing",
		boxed(`sidecar "main" { args = ["x"] }`):   "another of the task's processes",
		within(`capabilities = ["cap_net_admin"]`): `did you mean "NET_ADMIN"?`,
		within(`ulimits = { nofiles = 1 }`):        `did you mean "nofile"?`,
		within(`devices = ["/dev/../etc/shadow"]`): "neither a path",
		within(`mount "/data" { source = "x" }`):   "not a whole path on the machine",
		within(`tmpfs "/twine/task" {}`):           "Twine's to mount",

		inJob("artifact \"a\" {\nurl = \"https://example.com/a\"\n}"): "sha256sum prints",
	} {
		_, err := parseText(source, Options{})
		wantLines(t, err, want)
	}
}

func TestAnImageThatIsNotKnownYetIsNoMistake(t *testing.T) {
	source := "variable \"tag\" {}\njob \"a\" {\nimage = \"web:${var.tag}\"\nargs = [\"x\"]\nport \"p\" { to = 80 }\n}"
	if _, err := parseText(source, Options{AllowUnset: true}); err != nil {
		t.Fatal(err)
	}
}
