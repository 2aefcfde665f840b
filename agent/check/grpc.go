package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/twine/twine/structs"
)

// One call is all that a check needs of gRPC, so it is made with HTTP/2 alone. The request of the health
// service is a string in field 1, and its answer a number there, which is how the wrapper types are encoded.
const (
	healthMethod = "/grpc.health.v1.Health/Check"
	// prefixBytes is what comes before a message: a flag for compression, and its length.
	prefixBytes    = 5
	maxAnswerBytes = 4 << 10
	statusServing  = 1
)

var (
	servingStatuses = map[int32]string{0: "UNKNOWN", 2: "NOT_SERVING", 3: "SERVICE_UNKNOWN"}
	callFailures    = map[string]string{"5": "the server does not know the grpc_service", "12": "the server has no gRPC health service"}

	errNotHealth = errors.New("the answer is not that of a gRPC health service")
)

func probeGRPC(ctx context.Context, check structs.Check, address string) error {
	message, err := proto.Marshal(wrapperspb.String(check.GRPCService))
	if err != nil {
		return err
	}
	body := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)

	request, err := newRequest(ctx, check, http.MethodPost, address+healthMethod, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/grpc")
	request.Header.Set("TE", "trailers")

	response, err := newTransport(check).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	return readHealth(response)
}

func readHealth(response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return err
	}

	// A call that fails before any message has its status among the headers.
	var status wrapperspb.Int32Value
	switch code := cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")); {
	case code != "" && code != "0":
		return errors.New(cmp.Or(callFailures[code], "gRPC status "+code))
	case code == "" || len(answer) < prefixBytes || answer[0] != 0 || proto.Unmarshal(answer[prefixBytes:], &status) != nil:
		return errNotHealth
	case status.GetValue() != statusServing:
		return fmt.Errorf("the service is %s", cmp.Or(servingStatuses[status.GetValue()], "in an unknown state"))
	}
	return nil
}
