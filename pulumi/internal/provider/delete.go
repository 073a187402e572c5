package provider

import (
	"context"
	"fmt"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

// Delete takes its settings from the state, which has those of a failed update too.
func (p *provider) Delete(ctx context.Context, request *rpc.DeleteRequest) (*emptypb.Empty, error) {
	c := call{urn: request.GetUrn(), id: request.GetId(), oldInputs: request.GetOldInputs(), state: request.GetProperties(), timeout: request.GetTimeout()}
	return perform(ctx, p, c, func(ctx context.Context, o *operation) (*emptypb.Empty, error) {
		return &emptypb.Empty{}, o.delete(ctx)
	})
}

func (o *operation) delete(ctx context.Context) error {
	s, err := o.look(ctx)
	if err != nil {
		return err
	}
	if len(s.revisions) > 0 && s.holder.token != o.state.Text(claimKey) {
		if s.holder.token == "" {
			o.say(rpc.LogSeverity_WARNING, fmt.Sprintf("The bundle %s is not deleted: the cluster has no record that it belongs to this resource. `slipway delete` removes it.", o.id))
		} else {
			o.say(rpc.LogSeverity_INFO, fmt.Sprintf("The bundle %s is not deleted: it now belongs to %s.", o.id, s.holder.urn))
		}
		return nil
	}
	_, err = o.follow(report.Deleted, func(onEvent func(slipway.Event)) (*slipway.Result, error) {
		return o.client.Delete(ctx, o.id.name, slipway.DeleteOptions{
			RunOptions: slipway.RunOptions{Timeout: o.timeout, OnEvent: onEvent}, NoHooks: o.state.Bool("noHooks"),
			DeleteData: o.state.Bool("deleteData"), DeleteTLSSecrets: o.state.Bool("deleteTlsSecrets"), Backup: o.state.Text("backup"),
		})
	})
	if err != nil {
		return err
	}
	return o.claims.remove(ctx)
}
