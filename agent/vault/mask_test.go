package vault

import "testing"

func TestMask(t *testing.T) {
	mask := NewMask([][]byte{[]byte("Tr0ub4dor&3"), []byte("first line\r\nshort\nfirst line of two\n")})
	for text, want := range map[string]string{
		`a Tr0ub4dor&3 b`:          "a [secret] b",
		`"Tr0ub4dor\u00263"`:       `"[secret]"`,
		`?p=Tr0ub4dor%263`:         "?p=[secret]",
		`VHIwdWI0ZG9yJjM=`:         "[secret]",
		`first line of two, short`: "[secret], short",
	} {
		if got := mask.Apply(text); got != want {
			t.Errorf("%s becomes %s, not %s", text, got, want)
		}
	}
}
