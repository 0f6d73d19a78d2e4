"""Nsight Compute's metrics by group: its name for each, our label and a line of help.

The archive names no sections, so a metric is known by its name alone. The one name that is used twice
carries its unit here.
"""

CATALOGUE: dict[str, dict[str, tuple[str, str]]] = {
    "Speed of light": {
        "Duration": ("Duration", "Time of one launch under the profiler, from empty caches. Never ranked."),
        "Compute (SM) Throughput": ("Compute throughput", "Load of the busiest compute unit, of its peak."),
        "Memory Throughput %": ("Memory throughput", "Load of the busiest memory unit, of its peak."),
        "DRAM Throughput": ("DRAM throughput", "Traffic to and from device memory, of its peak."),
        "L2 Cache Throughput": ("L2 throughput", "Load of the cache that the whole GPU shares."),
        "L1/TEX Cache Throughput": ("L1 throughput", "Load of L1 and shared memory while they are active."),
        "Elapsed Cycles": ("Elapsed cycles", "Clock cycles from the start of the launch to its end."),
        "SM Active Cycles": ("Active cycles", "Cycles in which the average multiprocessor (SM) had a warp."),
        "SM Frequency": ("SM clock", "Clock rate of the multiprocessors during the launch."),
        "DRAM Frequency": ("DRAM clock", "Clock rate of device memory during the launch."),
    },
    "Compute": {
        "SM Busy": ("SM busy", "Load of the busiest instruction pipeline or of instruction issue."),
        "Issue Slots Busy": ("Issue slots busy", "Share of chances to issue an instruction that were taken."),
        "Executed Ipc Active": (
            "IPC while active",
            "Warp instructions an SM runs per busy cycle; 4 at most.",
        ),
        "Executed Ipc Elapsed": (
            "IPC overall",
            "Warp instructions an SM runs per cycle, idle ones included.",
        ),
        "Issued Ipc Active": ("Issued IPC", "Warp instructions issued per busy cycle, replays included."),
    },
    "Memory": {
        "Memory Throughput": ("DRAM traffic", "Bytes a second read from and written to device memory."),
        "Mem Busy": ("Memory busy", "Load inside the busiest cache or DRAM, of its peak."),
        "Max Bandwidth": ("Busiest link", "Load of the busiest link between SMs, caches and DRAM."),
        "Mem Pipes Busy": ("Memory pipes busy", "Rate of load and store instructions, of its peak."),
        "L1/TEX Hit Rate": (
            "L1 hit rate",
            "Share of L1 look-ups that hit. Low is normal for data read once.",
        ),
        "L2 Hit Rate": ("L2 hit rate", "Share of L2 look-ups that hit, writes included."),
        "Local Memory Spilling Requests": ("Spill requests", "Loads and stores caused by spilled registers."),
        "Local Memory Spilling Request Overhead": ("Spill share", "Share of local accesses that are spills."),
        "Shared Memory Spilling Requests": ("Shared spill requests", "Register spills to shared memory."),
        "Shared Memory Spilling Request Overhead": (
            "Shared spill share",
            "Spills' share of shared accesses.",
        ),
        "L2 Persisting Size": ("L2 set aside", "Part of L2 reserved for data marked as persisting."),
        "L2 Compression Success Rate": (
            "L2 compression success",
            "Share of compressible writes that shrank.",
        ),
        "L2 Compression Ratio": ("L2 compression ratio", "How much L2 shrank writes; 0 where it is unused."),
        "L2 Compression Input Sectors": ("L2 compression input", "32-byte sectors sent to L2's compressor."),
    },
    "Occupancy": {
        "Achieved Occupancy": ("Achieved occupancy", "Share of a busy SM's warp slots that were filled."),
        "Theoretical Occupancy": ("Theoretical occupancy", "The most that the block limits below allow."),
        "Achieved Active Warps Per SM": ("Achieved warps per SM", "Warps on a busy SM, on average."),
        "Theoretical Active Warps per SM": ("Theoretical warps per SM", "The most warps that fit on an SM."),
        "Block Limit Registers": ("Block limit: registers", "Blocks that fit in an SM's registers."),
        "Block Limit Shared Mem": ("Block limit: shared memory", "Blocks that fit in an SM's shared memory."),
        "Block Limit Warps": ("Block limit: warps", "Blocks that fit in an SM's warp slots."),
        "Block Limit Barriers": ("Block limit: barriers", "Blocks for which an SM has enough barriers."),
        "Block Limit SM": ("Block limit: hardware", "Blocks that an SM can hold, however small they are."),
        "Max Active Clusters": ("Most active clusters", "Block clusters that can run at once; 0 if unused."),
        "Max Cluster Size": ("Largest cluster", "The most blocks that one cluster could have."),
        "Overall GPU Occupancy": ("GPU occupancy by clusters", "Occupancy with clusters; 0 if unused."),
        "Cluster Occupancy": ("Cluster occupancy", "Share of possible clusters that fit; 0 if unused."),
    },
    "Launch": {
        "Grid Size": ("Blocks", "Blocks in the grid. With fewer than there are SMs, some SMs stay idle."),
        "Block Size": ("Threads per block", "Best a multiple of 32, the size of a warp."),
        "Threads": ("Threads", "Threads in the whole grid."),
        "Waves Per SM": (
            "Waves",
            "How many times the grid fills the GPU. A partial wave leaves room unused.",
        ),
        "Registers Per Thread": ("Registers per thread", "The more a thread takes, the fewer threads fit."),
        "Static Shared Memory Per Block": ("Static shared memory", "Declared with a fixed size, per block."),
        "Dynamic Shared Memory Per Block": ("Dynamic shared memory", "Asked for at launch, per block."),
        "Driver Shared Memory Per Block": ("Driver's shared memory", "Reserved by CUDA itself, per block."),
        "Shared Memory Configuration Size": ("Shared memory per SM", "Part of L1 used as shared memory."),
        "Stack Size": ("Stack limit", "Bytes of stack that each thread may use."),
        "Function Cache Configuration": (
            "Cache preference",
            "Whether it asked for more L1 or shared memory.",
        ),
        "Cluster Size": ("Cluster size", "Blocks per cluster; 0 if clusters are unused."),
        "Preferred Cluster Size": ("Preferred cluster size", "Blocks per cluster where there is room."),
        "Cluster Scheduling Policy": ("Cluster policy", "How a cluster's blocks are spread over SMs."),
        "# SMs": ("Multiprocessors", "Multiprocessors (SMs) that the launch could use."),
        "# TPCs": ("SM pairs", "Texture processing clusters, of two SMs each, that the launch could use."),
        "Enabled TPC IDs": ("Enabled SM pairs", "Which texture processing clusters the launch could use."),
        "Uses Green Context": ("Green context", "1 if the launch was confined to a part of the GPU."),
    },
    "Scheduler": {
        "One or More Eligible": ("Cycles with a ready warp", "Share of cycles in which a warp could issue."),
        "No Eligible": ("Cycles with no ready warp", "Share of cycles in which every warp was waiting."),
        "Active Warps Per Scheduler": ("Warps per scheduler", "Resident warps, whether ready or waiting."),
        "Eligible Warps Per Scheduler": ("Ready warps", "Per scheduler and cycle. Under 1, latency shows."),
        "Issued Warp Per Scheduler": ("Issued warps", "Per scheduler and cycle; 1 at most."),
    },
    "Warp state": {
        "Warp Cycles Per Issued Instruction": ("Cycles per issue", "A warp's wait between instructions."),
        "Warp Cycles Per Executed Instruction": (
            "Cycles per instruction",
            "That wait, not counting replays.",
        ),
        "Avg. Active Threads Per Warp": ("Active threads per warp", "Of 32. Branches that diverge lower it."),
        "Avg. Not Predicated Off Threads Per Warp": (
            "Working threads per warp",
            "Active threads, less those that a condition masks off.",
        ),
    },
}

# For a metric that the catalogue lacks, in a section that it has.
GROUP_OF_SECTION = {
    "GPU Speed Of Light Throughput": "Speed of light",
    "Compute Workload Analysis": "Compute",
    "Memory Workload Analysis": "Memory",
    "Launch Statistics": "Launch",
    "Scheduler Statistics": "Scheduler",
    "Warp State Statistics": "Warp state",
}

RULE_TITLES = {
    "SOLBottleneck": "Main bottleneck",
    "HighPipeUtilization": "Pipeline load",
    "CPIStall": "Warp stalls",
    "ThreadDivergence": "Thread divergence",
    "IssueSlotUtilization": "Idle issue slots",
    "LaunchConfiguration": "Launch shape",
    "Occupancy": "Occupancy",
    "AchievedOccupancy": "Achieved occupancy",
    "TheoreticalOccupancy": "Theoretical occupancy",
    "MemoryL2Compression": "L2 compression",
    "MemoryCacheAccessPattern": "Memory access pattern",
    "SharedMemoryConflicts": "Shared memory bank conflicts",
    "LocalMemoryUsage": "Local memory",
    "UncoalescedGlobalAccess": "Uncoalesced global accesses",
}
