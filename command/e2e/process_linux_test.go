package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
)

// secureSite has nginx answer by HTTPS, and as a gRPC health service does. Its init step leaves what it saw in a file.
const secureSite = `job %q {
  %s
  command   = ["nginx", "-p", task.dir, "-c", "nginx.conf", "-e", "stderr"]
  env       = { WHERE = "${task.ip}:${port.web}", KEPT = "$${task.index}" }
  env_files = ["app.env"]
  work_dir  = "made"

  init "make" { command = ["sh", "-c", "mkdir -p $0/made; printf '\\0\\0\\0\\0\\2\\10\\1' > $0/serving", task.dir] }
  init "look" {
    command  = ["sh", "-c", "echo $0 $(pwd) $WHERE $KEPT $FROM_FILE > $TWINE_TASK_DIR/made/seen", "${task.index}/${task.count}"]
    work_dir = volume.data
  }
  volume "data" {}
  port "web" {}
  port "rpc" {}

  check {
    port        = "web"
    path        = "/named"
    tls         = true
    server_name = "shop.example"
  }
  check {
    port = "web"
    grpc = true
    tls  = true
  }
  check {
    port = "rpc"
    grpc = true
  }
  check { command = ["test", "seen", "-ef", "${task.dir}/made/seen"] }

  template "app.env" { text = "# a remark\nFROM_FILE=a=\"{{env \"WHERE\"}}\"\n" }
  template "tls.pem" { text = %q }
  template "nginx.conf" {
    text = <<-END
      daemon off; master_process off; pid nginx.pid; events {}
      http {
        access_log off; ssl_certificate tls.pem; ssl_certificate_key tls.pem;
        client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
        server {
          listen {{env "WHERE"}} ssl http2; listen {{env "TWINE_IP"}}:{{port "rpc"}} http2;
          location = /named { if ($ssl_server_name != shop.example) { return 404; } return 200; }
          location = /grpc.health.v1.Health/Check { error_page 418 =200 /serving; return 418; }
          location = /serving { root .; default_type application/grpc; add_trailer grpc-status 0; }
        }
      }
    END
  }
  %s
}
`

func certificateWithKey(t *testing.T) string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()

	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestAProcessGetsItsDirectoryAndReferencesAndIsCheckedByTLSAndGRPC(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "nginx", "nginx-light")
	d := startDock(t, 1)
	image, _ := d.registry.Push("nginx:1", nginxImage(t, d.base, imagetest.Layer(t, imagetest.Program(t, "nginx")), ""))

	pair := certificateWithKey(t)
	d.RunJobs(fmt.Sprintf(secureSite, "host", "", pair, quickly) +
		fmt.Sprintf(secureSite, "boxed", fmt.Sprintf("image = %q", image), pair, quickly)).Exits(0)

	for _, name := range []string{"host", "boxed"} {
		task := d.Job(name).Tasks[0]
		where := fmt.Sprintf("%s:%d", task.Address, task.Ports["web"])
		volume := strings.TrimSpace(d.Twine("job", "exec", name, "--", "sh", "-c", "cd $TWINE_VOLUME_DATA; pwd -P").Stdout())
		equal(t, "what the step of "+name+" saw", d.Twine("job", "exec", name, "--", "cat", "seen").Stdout(),
			fmt.Sprintf("0/1 %s %s ${task.index} a=%q\n", volume, where, where))
	}

	const failing = "job %q {\ncommand = [\"true\"]\n%s\n%s\n}\n"
	d.RunJobs(fmt.Sprintf(failing, "lost", once, `work_dir = "nowhere"`)).Exits(1).Says("/nowhere is not a directory")
	closed := filepath.Join(d.Shared, "closed")
	must(t, os.Mkdir(closed, 0o700))
	d.RunJobs(fmt.Sprintf(failing, "shut", once, fmt.Sprintf("work_dir = %q", closed))).Exits(1).Says("may not enter " + closed)
	d.RunJobs(fmt.Sprintf(failing, "torn", once, "env_files = [\"e\"]\ntemplate \"e\" { text = \"A=1\\nB\" }")).
		Exits(1).Says("line 2 of e is not NAME=VALUE")
}
