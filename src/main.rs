/// musl's own allocator is slow, and reading objects is mostly allocation.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cronjob_exporter::cli::main()
}
