// Invariants that hold for every design, including one built from corrupt sources.
#pragma once

#include "rtl/syntax/operators.h"
#include "tests/rtl/fixture.h"

static inline void assert_edges_in_range(const Edge *edges, uint32_t edge_count,
                                         uint32_t node_count) {
    for (uint32_t i = 0; i < edge_count; i++) {
        assert_true(edges[i].from < node_count && edges[i].to < node_count);
        assert_true(edges[i].role < ROLE_COUNT && edges[i].timing < TIMING_COUNT);
    }
}

// `text` is the only source file, or NULL if normalization may have changed it.
static inline void assert_well_formed(const Design *design, const char *text) {
    for (const Block *block = design->blocks; block < design->blocks + design->block_count;
         block++) {
        assert_true(block->first_line >= 1 && block->first_line <= block->last_line);
        assert_true(!text || strstr(text, block->text));
        assert_true(block->dfg.node_count > 0);
        assert_edges_in_range(block->dfg.edges, block->dfg.edge_count, block->dfg.node_count);
        for (uint32_t i = 0; i < block->dfg.node_count; i++) {
            const DfgNode *node = &block->dfg.nodes[i];
            assert_true(node->category < NODE_CATEGORY_COUNT && node->operator_type < OPERATOR_END);
            assert_int_equal(node->category == NODE_OPERATOR, node->operator_type != 0);
        }
    }
    assert_edges_in_range(design->edges, design->edge_count, design->block_count);
}

// Covers many constructs, with spaces between tokens so that tests can mutate them.
static const char sample_source[] =
    "`ifndef GUARD \n `define GUARD \n `define TIE(a) assign a = 1 ; \n `include \"none.h\" \n "
    "package p ; localparam int W = $clog2 ( 8 ) , V = W ** 2 ; typedef enum bit [ W : 0 ] { A , "
    "B = 3 } e ; typedef struct packed { e f ; } s [ 2 ] ; endpackage interface i ( input c ) ; "
    "logic v ; modport m ( input v ) ; endinterface module t #( type T = p :: s ) ( input c , "
    "output T o , i . m b ) ; import p :: * ; i n ( c ) ; u #( 1 ) x ( . c , . b ( n . m ) , .* "
    ") ; and ( y , c , z ) ; `TIE(z) wire [ 3 : 0 ] w = { 2 { e ' ( c ) } } ; function f ( "
    "output k ) ; return k ; endfunction for ( genvar g = 0 ; g < 2 ; g ++ ) begin : l always_ff "
    "@ ( posedge c or negedge z ) \n `ifdef X \n if ( ! z ) o [ g ] . f <= '{ default : A } ; \n "
    "`else \n case ( w [ 1 +: 2 ] ) 2 'd1 : foreach ( o [ j ] ) { y , z } += f ( y ) ? `K : 1 ; "
    "endcase \n `endif \n end endmodule module u ( c , b ) ; input c ; i b ; assign b . v = c ; "
    "endmodule \n `endif";
