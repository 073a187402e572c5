// Package provider is Slipway's Pulumi provider. Each resource is one bundle, and
// each operation a call to Slipway's public API.
//
// The cluster is the judge of whether a bundle's sources have changed, so the
// state holds no copy or digest of them. Of Slipway's internal packages it
// may import any below cli but the engine.
package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

// A provider serves one provider resource of one run of Pulumi.
type provider struct {
	rpc.UnimplementedResourceProviderServer
	version string
	// life ends when Pulumi cancels.
	life   context.Context
	cancel context.CancelFunc
	// abandoned is called if the engine goes away.
	abandoned func()

	mu       sync.Mutex
	engine   rpc.EngineClient
	settings property.Map
}

func (p *provider) Handshake(_ context.Context, request *rpc.ProviderHandshakeRequest) (*rpc.ProviderHandshakeResponse, error) {
	return &rpc.ProviderHandshakeResponse{AcceptSecrets: true}, p.attach(request.GetEngineAddress())
}

func (p *provider) Attach(_ context.Context, request *rpc.PluginAttach) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, p.attach(request.GetAddress())
}

// attach connects to the first engine that is named.
func (p *provider) attach(address string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if address == "" || p.engine != nil {
		return nil
	}
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	p.engine = rpc.NewEngineClient(connection)
	go watch(connection, p.abandoned)
	return nil
}

func (p *provider) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: p.version}, nil
}

func (p *provider) GetSchema(_ context.Context, request *rpc.GetSchemaRequest) (*rpc.GetSchemaResponse, error) {
	if request.GetVersion() != 0 {
		return nil, errors.New("the schema has only the format 0")
	}
	schema, err := packageSchema(p.version)
	return &rpc.GetSchemaResponse{Schema: string(schema)}, err
}

func (p *provider) GetMapping(context.Context, *rpc.GetMappingRequest) (*rpc.GetMappingResponse, error) {
	return &rpc.GetMappingResponse{}, nil
}

// Cancel stops the runs. Each releases its lock, and reports what it has done.
func (p *provider) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	p.cancel()
	return &emptypb.Empty{}, nil
}

// largestMessage is Pulumi's own limit.
const largestMessage = 400 << 20

// Serve listens on loopback, writes the port to out as Pulumi expects, and serves
// until ctx ends or the engine goes away. With no engine's address, it waits to be told one.
func Serve(ctx context.Context, version, engine string, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p := &provider{version: version, abandoned: stop}
	p.life, p.cancel = context.WithCancel(ctx)
	defer p.cancel()
	if err := p.attach(engine); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	server := grpc.NewServer(grpc.MaxRecvMsgSize(largestMessage))
	rpc.RegisterResourceProviderServer(server, p)
	if _, err := fmt.Fprintln(out, listener.Addr().(*net.TCPAddr).Port); err != nil {
		return err
	}
	context.AfterFunc(ctx, server.GracefulStop)
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// watch calls gone once the engine cannot be reached. A Pulumi that was killed
// cancels nothing, and its provider would go on changing the cluster unseen.
func watch(engine *grpc.ClientConn, gone func()) {
	for state := engine.GetState(); state != connectivity.TransientFailure; state = engine.GetState() {
		engine.Connect()
		engine.WaitForStateChange(context.Background(), state)
	}
	gone()
}
