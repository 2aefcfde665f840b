// Package month follows website/docs/first-month.md: it takes the commands, the files and the stated output from the page itself.
// It has only tests.
//
// Each host of the guide is a set of namespaces, with its own /usr, /etc and /var/lib, into which apt installs the real package.
// These are stood in for:
//
//   - ssh, scp and sudo, by the scripts in testdata/bin, which enter those namespaces.
//   - systemd, by a script there that runs the unit's ExecStart. Package install has the real one, in a guest.
//   - The kernel's package has a blank image. A kexec is a new start of the host's namespaces, which then show the release
//     and the command line that the agent has loaded. Package guest boots real kernels.
//
// The hosts have no power sensors, so their agents estimate the draw from the CPU that tasks really use.
package month
