#include "interp/wide/wide.h"

#include "interp/wide/formats.h"
#include "interp/wide/meter.h"

namespace truetile::interp::wide {

WideResult Run(const Program& program, std::span<const Argument> arguments, const Poll& poll) {
  Walk(program.kernel().body, [](const Op& op) {
    if (op.def->name == "host.call")
      Fail(ErrorKind::kUnsupported, "the host function ", op.text("name"), " has no f64 form");
  });
  if (arguments.size() != program.kernel().parameters.size())
    Fail(ErrorKind::kBadArgument, "the arguments do not match ", program.kernel().name);

  WideResult result{.outputs = decltype(result.outputs)(arguments.size())};
  std::vector<Argument> widened(arguments.begin(), arguments.end());
  for (size_t i = 0; i < widened.size(); ++i) {
    auto& [data, dtype, shape] = widened[i];
    if (!IsFloat(dtype) && !program.MayWrite(i)) continue;
    const TensorRef given = TensorRef::Dense(data, dtype, shape);
    if (IsFloat(dtype)) dtype = DType::kF64;
    result.outputs[i].resize(shape.Count() * ByteSize(dtype));
    data = result.outputs[i].data();
    Convert(TensorRef::Dense(data, dtype, shape), given);
  }

  Meter meter(program.kernel());
  result.findings =
      interp::Run(program.Widened(), widened, {.threads = 1, .poll = poll, .stepper = &meter})
          .findings;
  result.losses = meter.Losses();
  for (size_t i = 0; i < widened.size(); ++i) {
    if (!program.MayWrite(i)) result.outputs[i] = std::vector<std::byte>();
  }
  return result;
}

}  // namespace truetile::interp::wide
